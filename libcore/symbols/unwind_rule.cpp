#include "symbols/unwind_rule.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <memory>
#include <span>

namespace pm {
namespace {

DwarfExpression register_plus(unsigned number, std::uint64_t offset) {
  return {{DW_OP_bregx, number, offset}};
}

// Operations that have their operand in their code get the general form.
DwarfExpression general_form(std::span<const Dwarf_Op> operations) {
  DwarfExpression expression;
  expression.reserve(operations.size());
  for (const Dwarf_Op& op : operations) {
    const unsigned code = op.atom;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
      expression.push_back({DW_OP_constu, code - DW_OP_lit0});
    } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
      expression.push_back({DW_OP_constu, op.number});
    } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
      expression.push_back({DW_OP_bregx, code - DW_OP_breg0, op.number});
    } else if (code == DW_OP_regx) {
      expression.push_back({DW_OP_bregx, op.number});
    } else if (code != DW_OP_stack_value) {
      expression.push_back({code, op.number, op.number2});
    }
  }
  return expression;
}

std::optional<std::uint64_t> binary_operation(unsigned code, std::uint64_t a, std::uint64_t b) {
  switch (code) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_or:
      return a | b;
    case DW_OP_shl:
      return b < 64 ? a << b : 0;
    case DW_OP_ge:
      return static_cast<std::int64_t>(a) >= static_cast<std::int64_t>(b) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<UnwindRule> read_unwind_rule(Dwarf_CFI* cfi, std::uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (cfi == nullptr || dwarf_cfi_addrframe(cfi, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner{frame, std::free};
  UnwindRule rule;
  const int returns_by = dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal_frame);
  rule.return_register = static_cast<unsigned>(returns_by);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &operations, &count) != 0) return std::nullopt;
  rule.cfa = general_form({operations, count});

  for (unsigned number = 0; number < register_count; ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(frame, static_cast<int>(number), room.data(), &operations, &count) !=
        0)
      continue;
    // With no operations, libdw gives null for "the same value", and else means "undefined".
    if (number == rule.return_register) rule.is_outermost = count == 0 && operations != nullptr;
    if (count == 0) continue;
    const unsigned last = operations[count - 1].atom;
    rule.saved.push_back({number, general_form({operations, count}),
                          last == DW_OP_stack_value || last == DW_OP_regx});
  }
  return rule;
}

const UnwindRule& frame_pointer_rule() {
  static const UnwindRule rule{.cfa = register_plus(frame_pointer, 16),
                               .saved = {{frame_pointer, register_plus(frame_pointer, 0)},
                                         {program_counter, register_plus(frame_pointer, 8)}}};
  return rule;
}

const UnwindRule& outermost_rule() {
  static const UnwindRule rule{.is_outermost = true};
  return rule;
}

#if defined(__x86_64__)
UnwindRule bare_frame_rule(std::uint64_t below_bytes) {
  return {.cfa = register_plus(stack_pointer, below_bytes + 8),
          .saved = {{program_counter, register_plus(stack_pointer, below_bytes)}}};
}
#else
UnwindRule bare_frame_rule(std::uint64_t below_bytes) {
  return {.cfa = register_plus(stack_pointer, below_bytes), .return_register = link_register};
}

UnwindRule signal_frame_rule() {
  // siginfo_t, ucontext_t up to its mcontext, and the fault address come before the registers.
  constexpr std::uint64_t registers_at = 128 + 176 + 8;
  UnwindRule rule{.cfa = register_plus(stack_pointer, 0), .is_signal_frame = true};
  for (unsigned number = 0; number < register_count; ++number)
    rule.saved.push_back({number, register_plus(stack_pointer, registers_at + 8ULL * number)});
  return rule;
}
#endif

std::optional<std::uint64_t> evaluate_expression(const DwarfExpression& expression,
                                                 const Registers& registers, std::uint64_t cfa,
                                                 StackMemory& memory) {
  std::array<std::uint64_t, 8> stack{};
  std::size_t depth = 0;
  for (const auto& [code, first, second] : expression) {
    std::optional<std::uint64_t> result;
    if (code == DW_OP_call_frame_cfa) {
      result = cfa;
    } else if (code == DW_OP_constu) {
      result = first;
    } else if (code == DW_OP_bregx) {
      if (const auto base = registers.get(first)) result = *base + second;
    } else if (code == DW_OP_plus_uconst && depth >= 1) {
      result = stack[--depth] + first;
    } else if (code == DW_OP_deref && depth >= 1) {
      result = memory.word(stack[--depth]);
    } else if (code == DW_OP_drop && depth >= 1) {
      --depth;
      continue;
    } else if (depth >= 2) {
      depth -= 2;
      result = binary_operation(code, stack[depth], stack[depth + 1]);
    }
    if (!result || depth == stack.size()) return std::nullopt;
    stack[depth++] = *result;
  }
  return depth == 0 ? std::nullopt : std::optional{stack[depth - 1]};
}

std::optional<Registers> caller_registers(const UnwindRule& rule, const Registers& registers,
                                          StackMemory& memory) {
  auto cfa = evaluate_expression(rule.cfa, registers, 0, memory);
  if (!cfa && !registers.get(frame_pointer) && rule.last_size_bytes != 0)
    cfa = registers.sp() + rule.last_size_bytes;
  if (!cfa) return std::nullopt;

  Registers caller = registers;
  caller.set(stack_pointer, *cfa);
  for (const UnwindRule::Saved& saved : rule.saved) {
    auto value = evaluate_expression(saved.where, registers, *cfa, memory);
    if (value && !saved.is_value) {
      // In an epilogue, the rules still name the slots of registers that have been restored.
      if (*value < registers.sp() && saved.number != rule.return_register) continue;
      value = memory.word(*value);
    }
    if (value) caller.set(saved.number, *value);
    if (!value && saved.number == rule.return_register) return std::nullopt;
  }
  const auto return_address = caller.get(rule.return_register);
  if (!return_address) return std::nullopt;
  caller.set(program_counter, without_signature(*return_address));
  rule.last_size_bytes = *cfa - registers.sp();
  return caller;
}

}  // namespace pm
