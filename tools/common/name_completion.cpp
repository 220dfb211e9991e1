#include "common/name_completion.h"

#include "counting/inventory.h"
#include "metrics/groups/library.h"
#include "os/output/output.h"

namespace pm {
namespace {

// The shell expands the words that it completes, and a user's file can hold any name.
bool is_inert(const std::string& name) {
  return name.find_first_of(" \t\n$`'\"\\;&|<>(){}*?[]~!#") == std::string::npos;
}

}  // namespace

NameCompletion::NameCompletion(Flags flags) {
  flags.choice("--names", {"events", "groups", "cpus"},
               "Print the known names, for shell completion",
               [this](std::size_t kind) { kind_ = kind; });
}

bool NameCompletion::answer() const {
  if (!kind_) return false;
  std::vector<std::string> names;
  Machine machine{Sysroot::from_environment()};
  if (kind_ == 0) {
    names = Inventory{machine}.event_names();
  } else if (kind_ == 2) {
    names = CpuModel::names();
  } else {
    for (const GroupEntry& entry : all_groups()) names.push_back(entry.name);
    std::ranges::copy(names_for_vendor_groups(machine), std::back_inserter(names));
  }
  Output output{std::nullopt, STDOUT_FILENO};
  for (const auto& name : names) {
    if (is_inert(name)) output.write(name + "\n");
  }
  output.flush();
  return true;
}

}  // namespace pm
