#include <doctest/doctest.h>

#include <random>

#include "base/text.h"
#include "process/process.h"

namespace pm {

TEST_CASE("a stat file's fields are found behind any name, and up to any field") {
  std::mt19937_64 random{39};
  for (int round = 0; round < 500; ++round) {
    std::string text = "7 (";
    for (auto left = random() % 16; left > 0; --left)
      text += std::string_view{"() 1\nS"}[random() % 6];
    text += ") D";
    std::vector<std::optional<std::uint64_t>> expected{{}, {}, {}, 'D'};
    for (auto left = random() % 50; left > 0; --left) {
      const bool is_negative = random() % 5 == 0;
      const std::uint64_t number = random() >> random() % 64;
      text += fmt::format(" {}{}", is_negative ? "-" : "", number);
      expected.emplace_back(is_negative ? 0 : number);
    }
    const std::size_t last = 3 + random() % (StatFields::most_fields - 2);
    expected.resize(last + 1);
    expected.resize(60);
    const StatFields fields{text + "\n", last};
    for (std::size_t number = 0; number < expected.size(); ++number)
      REQUIRE(fields[number] == expected[number]);
  }
}

}  // namespace pm
