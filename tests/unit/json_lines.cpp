#include <doctest/doctest.h>

#include <bit>
#include <random>

#include "os/output/line_pieces.h"
#include "report/data/json.h"

namespace pm {
namespace {

TEST_CASE("a record's line holds what its JSON object does") {
  std::mt19937_64 random{9};
  for (int round = 0; round < 500; ++round) {
    std::string text(random() % 6, 'a');
    for (char& byte : text) byte = static_cast<char>(random() % (round % 2 == 0 ? 128 : 256));
    const Fields fields{{"absent", {}},
                        {"null", nullptr},
                        {"flag", round % 2 == 0},
                        {"count", std::uint64_t{random()}},
                        {"whole", static_cast<double>(random() >> random() % 64)},
                        {"any", std::bit_cast<double>(random())},
                        {"texts", std::vector<std::string>(random() % 3, text)},
                        {"ranks", std::vector<int>(random() % 3, -round)}};
    CHECK(json_text(Json::parse(json_line(fields))) == json_text(json_object(fields)));
  }
}

TEST_CASE("text for a launcher is cut only between lines") {
  const std::string line = std::string(999, 'x') + "\n";
  const std::string long_line = std::string(5000, 'x') + "\n";
  CHECK(first_line_piece(line + "rest") == line + "rest");
  CHECK(first_line_piece(line + line + long_line) == line + line);
  CHECK(first_line_piece(long_line + line) == long_line);
}

}  // namespace
}  // namespace pm
