#include "sources/perf/modifiers.h"

#include "os/text.h"
#include "pm/error.h"
#include "sources/perf/encoding.h"

namespace pm {
namespace {

// p, P, S and b concern sampling and BPF, and change no count. U and K mean nothing else.
constexpr std::string_view modifier_letters = "ukhIGHDeWpPSbUK:";

// The kernel's clocks ignore privilege levels, but process accounting has each share.
void redirect_clock(bool user, Event& event) {
  event.stand_in = user ? "proc::user-time" : "proc::system-time";
  event.problem = Problem{"the kernel's clock events cannot tell user from system time",
                          "leave the modifier out"};
}

}  // namespace

bool are_modifiers(std::string_view text) {
  return text.find_first_not_of(':') != std::string_view::npos &&
         text.find_first_not_of(modifier_letters) == std::string_view::npos;
}

void apply_modifiers(std::string_view text, Event& event) {
  if (text.empty()) return;
  if (!are_modifiers(text)) {
    throw UsageError{fmt::format("'{}' is not a modifier", text),
                     "use u (user), k (kernel), h (hypervisor), I (not idle), G (guest), H (host), "
                     "D (pinned), e (exclusive) or W (weak group)"};
  }
  const auto has = [&](std::string_view letters) {
    return text.find_first_of(letters) != std::string_view::npos;
  };
  const bool user = has("uU") || !has("kKh");
  const bool kernel = has("kK") || !has("uUh");
  PerfEvent& detail = perf_detail(event);
  for (Encoding& encoding : detail.encodings) {
    perf_event_attr& attr = encoding.attr;
    if (has("uUkKh")) {
      attr.exclude_user = user ? 0 : 1;
      attr.exclude_kernel = kernel ? 0 : 1;
      attr.exclude_hv = has("h") ? 0 : 1;
    }
    if (has("G") && !has("H")) attr.exclude_host = 1;
    if (has("H") && !has("G")) attr.exclude_guest = 1;
    if (has("I")) attr.exclude_idle = 1;
    if (has("D")) attr.pinned = 1;
    if (has("e")) attr.exclusive = 1;
  }
  detail.needs_kernel = detail.needs_kernel || has("kKh");
  if (has("W")) event.grouping = Grouping{.weak = true};

  if (!event.canonical.empty()) {
    const std::string levels = user && kernel ? "" : user ? "u" : kernel ? "k" : "h";
    const std::string suffix = levels + (has("G") && !has("H") ? "G" : "");
    if (!suffix.empty()) event.canonical += ":" + suffix;
  }
  if (user && kernel) return;
  const bool clock = event.stand_in == "proc::cpu-time";
  event.stand_in.clear();
  if (clock && (user || kernel)) {
    redirect_clock(user, event);
  } else if (!kernel && detail.without_kernel == WithoutKernel::nothing) {
    event.problem = Problem{"this event happens only in the kernel, so :u would always read 0",
                            "leave the modifier out"};
  }
}

}  // namespace pm
