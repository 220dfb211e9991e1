// How to get from the registers at one address to those of the caller.
#pragma once

#include <optional>
#include <vector>

#include "symbols/registers.h"
#include "symbols/stack_memory.h"

struct Dwarf_CFI_s;

namespace pm {

// An operation of a DWARF expression, with its DW_OP code.
struct DwarfOperation {
  unsigned code = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
};
using DwarfExpression = std::vector<DwarfOperation>;

struct UnwindRule {
  struct Saved {
    unsigned number = 0;
    // Gives the address of the caller's value, or with `is_value` that value itself.
    DwarfExpression where;
    bool is_value = false;
  };

  // The canonical frame address, which is the caller's stack pointer.
  DwarfExpression cfa;
  // The other registers are the same in the caller.
  std::vector<Saved> saved;
  // The caller's register that holds the address to return to.
  unsigned return_register = program_counter;
  // A thread starts here, so there is no caller.
  bool is_outermost = false;
  // A signal handler returns here, so the caller was interrupted and made no call.
  bool is_signal_frame = false;
  // The frame's size when it was last unwound. It stands in for a frame pointer that is unknown.
  mutable std::uint64_t last_size_bytes = 0;
};

// Nothing if the call frame information does not cover the address.
std::optional<UnwindRule> read_unwind_rule(Dwarf_CFI_s* cfi, std::uint64_t address);

// For code without call frame information.
const UnwindRule& frame_pointer_rule();
const UnwindRule& outermost_rule();
// Of a function that has saved nothing but its return address, with that many bytes below it.
UnwindRule bare_frame_rule(std::uint64_t below_bytes);
#if defined(__aarch64__)
// The vDSO does not describe the frame that the kernel builds for a signal.
UnwindRule signal_frame_rule();
#endif

// Nothing if an operation is unknown or malformed, or a register or memory is missing.
std::optional<std::uint64_t> evaluate_expression(const DwarfExpression& expression,
                                                 const Registers& registers, std::uint64_t cfa,
                                                 StackMemory& memory);

// Nothing if the rule needs a register or memory that is missing.
std::optional<Registers> caller_registers(const UnwindRule& rule, const Registers& registers,
                                          StackMemory& memory);

}  // namespace pm
