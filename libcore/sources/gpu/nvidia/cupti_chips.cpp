// The chips in NVIDIA's products.
#include <algorithm>
#include <array>
#include <cctype>

#include "base/suggest.h"
#include "base/text.h"
#include "pm/error.h"
#include "sources/gpu/nvidia/cupti_catalogue.h"

namespace pm {
namespace {

// A chip, and then its products.
constexpr std::array nvidia_products{
    "GV100 V100 V100S",
    "GV11B XAVIER",
    "TU102 2080TI QUADRO6000 QUADRO8000",
    "TU104 T4 T4G 2080 2080SUPER 2070SUPER QUADRO4000 QUADRO5000",
    "TU106 2070 2060 2060SUPER",
    "TU116 1660 1660TI 1660SUPER",
    "GA100 A100 A800 A30",
    "GA102 A10 A10G A40 A6000 A5500 A5000 A4500 3090 3090TI 3080 3080TI",
    "GA104 A4000 3070 3070TI 3060TI",
    "GA106 A2000 3060",
    "GA107 A2 A16",
    "GA10B ORIN",
    "GH100 H100 H200 H800 H20 GH200 HOPPER",
    "AD102 L40 L40S L20 4090 6000ADA",
    "AD103 4080 4080SUPER 4070TISUPER",
    "AD104 L4 4070 4070SUPER 4070TI 4000ADA",
    "AD106 4060TI",
    "AD107 4060",
    "GB100 B100 B200 GB200",
    "GB110 B300 GB300",
    "GB10B THOR",
    "GB202 5090 PRO6000",
    "GB203 5080 5070TI",
    "GB205 5070",
    "GB206 5060 5060TI",
    "GB20B GB10"};

// "NVIDIA GeForce RTX 3060 Ti" has the word 3060TI, and "h100-sxm5" the word H100.
std::string nvidia_chip_for(const std::string& typed) {
  std::string text;
  for (const unsigned char each : typed)
    text += std::isalnum(each) == 0 ? ' ' : static_cast<char>(std::toupper(each));
  std::string spaced;
  const std::string plain = replaced(replaced(text, "RTX", " "), " SFF", "");
  for (const std::string_view word : words(plain)) spaced += fmt::format(" {}", word);
  for (const char* suffix : {" TI", " SUPER"}) spaced = replaced(spaced, suffix, suffix + 1);
  // Several generations have a 6000, so those are tried with the word beside them first.
  spaced = replaced(replaced(replaced(spaced, " ADA", "ADA"), "PRO ", "PRO"), "QUADRO ", "QUADRO") +
           spaced;
  if (contains(spaced, "LAPTOP") || contains(spaced, "MOBILE")) {
    throw UsageError{
        fmt::format("the laptop GPU '{}' need not have the chip of its namesake", typed),
        "give the chip, such as AD103, which lspci shows"};
  }
  for (const std::string_view word : words(spaced)) {
    for (const char* row : nvidia_products) {
      const auto names = words(row);
      if (std::ranges::count(names, word) > 0) return std::string{names[0]};
    }
  }
  return std::string{trim(text)};
}

}  // namespace

std::string find_nvidia_chip(const Cupti& cupti, const std::string& typed) {
  const auto supported = cupti.call(cupti::HostGetSupportedChips{});
  const std::vector<std::string> chips{supported.chips, supported.chips + supported.count};
  std::string chip = nvidia_chip_for(typed);
  if (std::ranges::count(chips, chip) > 0) return chip;
  std::vector<std::string> names = chips;
  for (const char* row : nvidia_products) {
    const auto products = words(row);
    if (std::ranges::count(chips, products[0]) > 0)
      names.insert(names.end(), products.begin() + 1, products.end());
  }
  const std::string known = "this CUPTI knows " + join(chips, ", ");
  const std::string near = did_you_mean(chip, names, "");
  throw UsageError{fmt::format("unknown NVIDIA chip '{}'", typed),
                   near.empty() ? known : near + " (" + known + ")"};
}

}  // namespace pm
