// What the rest of pm needs to know about each source of values. A new source is a row here, and
// an entry in `all`.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "model/value.h"

namespace pm {

struct SourceTraits {
  // As results and listings give it.
  std::string_view name;
  // Whether its events' names all begin with NAME::.
  bool has_prefix = false;
  // Whether its events are opened with perf_event_open, and so depend on the CPU.
  bool uses_perf_event = false;
  // Whether its events are the kernel's accounting of tasks, as getrusage() gives it.
  bool is_accounting = false;
  // Whether its times advance in scheduler ticks.
  bool counts_in_ticks = false;
  // Whether it can take long to answer. Its meters are kept from delaying the others.
  bool is_slow = false;
  // Whether the measured program defines its events. One may then be registered late or only by
  // some ranks, and shows only in use whether it is a total or a level.
  bool is_program_defined = false;
  // Whether it lists no events of its own, as only a program or a server can name them.
  bool lists_on_request = false;
  // Whether trying its events loads a vendor's library, so that a listing does so only if asked.
  bool loads_libraries = false;
  // Whether its events come with a value for each device.
  bool has_device_parts = false;
  // Whether NAME::SENSOR:DEVICE names one device's event, which a short listing folds into a line.
  bool names_devices = false;
  // Whether it runs the command in a simulator, where nothing else can be measured.
  bool is_simulated = false;
  // Whether it gives the elapsed time, which no two ranks share or add up.
  bool is_clock = false;
  // What its values cover, for a saved result that does not say.
  std::optional<Scope> usual_scope;
};

namespace source_traits {

inline constexpr SourceTraits perf{.name = "perf", .uses_perf_event = true};
inline constexpr SourceTraits proc{
    .name = "proc", .has_prefix = true, .is_accounting = true, .counts_in_ticks = true};
inline constexpr SourceTraits cgroup{
    .name = "cgroup", .has_prefix = true, .usual_scope = Scope::cgroup};
inline constexpr SourceTraits sys{.name = "sys",
                                  .has_prefix = true,
                                  .counts_in_ticks = true,
                                  .names_devices = true,
                                  .usual_scope = Scope::machine};
inline constexpr SourceTraits app{
    .name = "app", .has_prefix = true, .is_program_defined = true, .lists_on_request = true};
inline constexpr SourceTraits gpu{.name = "gpu",
                                  .has_prefix = true,
                                  .is_slow = true,
                                  .loads_libraries = true,
                                  .has_device_parts = true,
                                  .usual_scope = Scope::device};
inline constexpr SourceTraits pcp{.name = "pcp",
                                  .has_prefix = true,
                                  .is_slow = true,
                                  .lists_on_request = true,
                                  .usual_scope = Scope::machine};
inline constexpr SourceTraits sim{.name = "sim", .has_prefix = true, .is_simulated = true};

// These give values, but have no Source behind them.
inline constexpr SourceTraits clock{.name = "clock", .is_clock = true};
inline constexpr SourceTraits regions{.name = "regions"};
inline constexpr SourceTraits quantity{.name = "quantity"};
inline constexpr SourceTraits unknown{};

// Every row that a result can name.
inline constexpr std::array all{&perf, &proc, &cgroup, &sys,   &app,
                                &gpu,  &pcp,  &sim,    &clock, &regions};

// By the name in a result, in any letter case. A result from another tool can name any source.
const SourceTraits& named(std::string_view name);
// The source that an event's name or a pattern begins with, as in gpu::power.
const SourceTraits& of_prefix(std::string_view event);

}  // namespace source_traits

// A source as a result names it, which may be one that pm does not know.
struct SourceName {
  SourceName() = default;
  explicit SourceName(std::string_view its_text)
      : text{its_text}, traits{&source_traits::named(its_text)} {}

  std::string text;
  const SourceTraits* traits = &source_traits::unknown;
};

}  // namespace pm
