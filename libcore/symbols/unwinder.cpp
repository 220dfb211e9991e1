#include "symbols/unwinder.h"

namespace pm {
namespace {

using Code = AddressSpace::Code;

// On x86-64, a return address on top of the stack shows a function that has no frame.
std::optional<Registers> caller_of_bare_frame([[maybe_unused]] AddressSpace& space,
                                              [[maybe_unused]] const Code& code,
                                              [[maybe_unused]] const Registers& registers,
                                              [[maybe_unused]] StackMemory& memory,
                                              [[maybe_unused]] bool is_interrupted) {
#if defined(__x86_64__)
  static const UnwindRule on_top = bare_frame_rule(0);
  // Python's stubs keep the stack aligned with one more word, which need not be a frame pointer.
  static const UnwindRule after_one_word = bare_frame_rule(8);
  const auto returns_to_code = [&](const UnwindRule& rule) {
    auto caller = caller_registers(rule, registers, memory);
    const auto outer = caller ? space.code_at(caller->pc() - 1) : std::nullopt;
    return outer && outer->rule != nullptr ? caller : std::nullopt;
  };
  if (const auto caller = is_interrupted ? returns_to_code(on_top) : std::nullopt) return caller;
  if (code.is_python_stub && registers.get(frame_pointer) != registers.sp())
    return returns_to_code(after_one_word);
#endif
  return std::nullopt;
}

// JIT compilers write no call frame information, but most of them keep a frame pointer.
std::optional<Registers> caller_by_frame_pointer(const Registers& registers, StackMemory& memory) {
  const std::uint64_t frame = registers.get(frame_pointer).value_or(0);
  if (frame < registers.sp() || frame % 8 != 0) return std::nullopt;
  auto caller = caller_registers(frame_pointer_rule(), registers, memory);
  // A register that is no frame pointer can point at a zero, which would pass for the stack's end.
  return caller && caller->pc() != 0 ? caller : std::nullopt;
}

}  // namespace

void unwind(AddressSpace& space, Registers registers, StackMemory& memory, UnwoundStack& stack) {
  stack.frames.clear();
  stack.is_whole = false;
  bool is_interrupted = true;
  while (stack.frames.size() < stack_depth_limit) {
    // A return address is one past its call, which can be the last instruction of a function.
    const auto code = space.code_at(registers.pc() - (is_interrupted ? 0 : 1));
    if (!code) return;
    const UnwindRule* rule = code->rule;
    const bool is_signal_frame = rule != nullptr && rule->is_signal_frame;
    UnwoundFrame& frame = stack.frames.emplace_back(UnwoundFrame{code->address, registers.sp()});
    frame.mapping = code->mapping;
    // No call leads to the code that a signal handler returns to.
    if (is_signal_frame && !is_interrupted) ++frame.code.address;

    std::optional<Registers> caller;
    if (rule == nullptr) {
      caller = caller_of_bare_frame(space, *code, registers, memory, is_interrupted);
      if (!caller) caller = caller_by_frame_pointer(registers, memory);
    } else if (!rule->is_outermost) {
      caller = caller_registers(*rule, registers, memory);
    }
    stack.is_whole = rule != nullptr && (rule->is_outermost || (caller && caller->pc() == 0));
    if (!caller || stack.is_whole) return;
    // Callers lie higher, unless a handler has a stack of its own or a leaf has no frame.
    if (!is_signal_frame && caller->sp() < registers.sp() + (is_interrupted ? 0 : 1)) return;
    registers = *caller;
    is_interrupted = is_signal_frame;
  }
}

}  // namespace pm
