// Parses a CPU expression into its terms, without looking at any machine.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pm/error.h"
#include "topology/cpu_domains.h"

namespace pm {

enum class TermForm {
  physical,   // 0-3,8
  logical,    // S1:0-3
  strided,    // E:N:8:1:2, and a bare S1
  scatter,    // S:scatter
  balanced,   // S:balanced:8
  cbalanced,  // S:cbalanced:8
};

// What stands between two @.
struct CpuTerm {
  std::string text;
  TermForm form = TermForm::physical;
  DomainType domain = DomainType::machine;
  std::size_t domain_number = 0;
  // CPU numbers in a physical term, and positions in a logical one.
  std::vector<int> numbers;
  // Nothing means all.
  std::optional<std::size_t> count;
  std::size_t chunk = 1;
  std::size_t stride = 1;
  std::size_t offset = 0;
};

// Throws UsageError.
std::vector<CpuTerm> parse_cpu_expression(std::string_view expression);

// The error for a term that is malformed, or that a machine cannot satisfy.
UsageError cpu_term_error(std::string_view term, const std::string& cause, std::string remedy);

}  // namespace pm
