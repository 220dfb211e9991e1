// A fixed amount of work in deeply inlined C++, for the profiler's benchmark: inlined ROUNDS
#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  std::size_t distinct = 0;
  for (int round = 0; argc > 1 && round < std::atoi(argv[1]); ++round) {
    std::mt19937 random{1};
    std::vector<std::string> words(20'000);
    std::ranges::generate(words, [&] { return std::to_string(random() % 5000); });
    std::ranges::sort(words);
    std::map<std::string, int> counts;
    for (const std::string& word : words) ++counts[word];
    distinct += counts.size();
  }
  return distinct == 0 ? 1 : 0;
}
