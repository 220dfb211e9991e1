#include "sources/perf/names/modifiers.h"

#include "base/text.h"
#include "pm/error.h"
#include "sources/perf/event_detail.h"

namespace pm {
namespace {

// p, P, S, b and X concern sampling, BPF and perf's regrouping, and change no count. U and K are
// taken for u and k.
constexpr std::string_view modifier_letters = "ukhIGHDeWpPSbXRUK:";

struct Modifiers {
  std::string_view text;

  [[nodiscard]] bool has(std::string_view letters) const {
    return text.find_first_of(letters) != std::string_view::npos;
  }
  [[nodiscard]] bool user() const { return has("uU") || !has("kKh"); }
  [[nodiscard]] bool kernel() const { return has("kK") || !has("uUh"); }
  [[nodiscard]] bool guest_only() const { return has("G") && !has("H"); }
  [[nodiscard]] bool host_only() const { return has("H") && !has("G"); }

  void set(perf_event_attr& attr) const {
    if (has("uUkKh")) {
      attr.exclude_user = user() ? 0 : 1;
      attr.exclude_kernel = kernel() ? 0 : 1;
      attr.exclude_hv = has("h") ? 0 : 1;
    }
    if (guest_only()) attr.exclude_host = 1;
    if (host_only()) attr.exclude_guest = 1;
    if (has("I")) attr.exclude_idle = 1;
    if (has("D")) attr.pinned = 1;
    if (has("e")) attr.exclusive = 1;
  }

  // One spelling of those that change the count.
  [[nodiscard]] std::string canonical() const {
    std::string letters;
    if (!user() || !kernel()) letters = user() ? "u" : kernel() ? "k" : "h";
    if (guest_only()) letters += 'G';
    if (host_only()) letters += 'H';
    if (has("I")) letters += 'I';
    return letters.empty() ? "" : ":" + letters;
  }
};

// The kernel accepts some modifiers that it then ignores, or that leave nothing to count.
void refuse_false_counts(const Modifiers& modifiers, Event& event) {
  const PerfEvent& detail = perf_detail(event);
  const bool clock = detail.is_clock && !event.problem;
  const bool one_level = !modifiers.user() || !modifiers.kernel();
  if (one_level || modifiers.guest_only()) event.fallback.clear();
  if (detail.encodings.empty()) return;
  const char* why = nullptr;
  if (modifiers.has("R")) {
    why = ":R asks for a retirement latency, which only sampling gives";
    event.fallback.clear();
    event.canonical.clear();
  } else if (detail.encodings[0].role() == PmuRole::software &&
             (modifiers.guest_only() || (!modifiers.user() && !modifiers.kernel()))) {
    why = "the kernel's own events cannot be limited to a guest or a hypervisor";
  } else if (clock && one_level) {
    why = "the kernel's clock events cannot tell user from system time";
    event.fallback = modifiers.user() ? "proc::user-time" : "proc::system-time";
  } else if (!modifiers.kernel() && detail.without_kernel == WithoutKernel::nothing) {
    why = "this event happens only in the kernel, so :u would always read 0";
  }
  if (why != nullptr) event.problem = Problem{why, "leave the modifier out"};
}

}  // namespace

bool are_modifiers(std::string_view text) {
  return text.find_first_not_of(':') != std::string_view::npos &&
         text.find_first_not_of(modifier_letters) == std::string_view::npos;
}

bool names_tool_event(std::string_view name, std::string_view event) {
  if (!equal_ignoring_case(name.substr(0, event.size()), event)) return false;
  name.remove_prefix(event.size());
  if (name.empty()) return true;
  if (!name.starts_with(':') && !name.starts_with("//")) return false;
  name.remove_prefix(name[0] == ':' ? 1 : 2);
  return name.empty() || are_modifiers(name);
}

void apply_modifiers(std::string_view text, Event& event) {
  if (text.empty()) return;
  if (!are_modifiers(text)) {
    throw UsageError{fmt::format("'{}' is not a modifier", text),
                     "use u (user), k (kernel), h (hypervisor), I (not idle), G (guest), H (host), "
                     "D (pinned), e (exclusive) or W (weak group)"};
  }
  const Modifiers modifiers{text};
  PerfEvent& detail = perf_detail(event);
  for (Encoding& encoding : detail.encodings) modifiers.set(encoding.attr);
  detail.needs_kernel = detail.needs_kernel || modifiers.has("kKh");
  if (modifiers.has("W")) event.grouping = Grouping{.weak = true};
  const std::string suffix = modifiers.canonical();
  if (!event.canonical.empty()) event.canonical += suffix;
  detail.never_zero = detail.never_zero && (suffix.empty() || suffix == ":u");
  refuse_false_counts(modifiers, event);
}

}  // namespace pm
