// Prints the elapsed time and the regions' calls from a file that pm-stat --json wrote.
#include <pm/result.h>

#include <iostream>

namespace {

void print_calls(const pm::ResultRecord& record) {
  const auto region = record.coordinates.find("region");
  if (record.name == "calls" && record.number && region != record.coordinates.end())
    std::cout << std::get<std::string>(region->second) << ": " << *record.number << " calls\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const pm::Result result = pm::Result::load(argc > 1 ? argv[1] : "-");
  const pm::ResultRecord elapsed = result.total("elapsed");
  if (elapsed.number) std::cout << "elapsed: " << *elapsed.number << ' ' << elapsed.unit << '\n';

  result.for_each_record(print_calls);
  return result.exit_code.value_or(0);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
