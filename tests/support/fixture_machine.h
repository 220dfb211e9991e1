// A machine of fixtures/machines, unpacked into a temporary folder, and planning for it.
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "base/text.h"
#include "metrics/schedule/schedule.h"
#include "metrics/selector.h"
#include "os/files.h"
#include "os/unique_fd.h"
#include "sources/perf/counting/plan.h"

namespace pm {

class FixtureMachine {
 public:
  // `more` holds further lines in the fixtures' format.
  explicit FixtureMachine(const std::string& name, const std::string& more = {})
      : folder_{make_folder()}, machine_{Sysroot{folder_}}, catalog_{machine_} {
    const std::string lines = read_file(PM_FIXTURES "/machines/" + name + ".txt").value() + more;
    for (auto line : split(lines, '\n')) {
      std::uint64_t last = 0;
      if (line.starts_with('@')) {
        last = parse_unsigned(line.substr(1, line.find(' '))).value();
        line.remove_prefix(line.find(' ') + 1);
      }
      for (std::uint64_t i = 0; i <= last && !line.empty(); ++i)
        add(replaced(line, "@", std::to_string(i)));
    }
  }
  FixtureMachine(const FixtureMachine&) = delete;
  FixtureMachine& operator=(const FixtureMachine&) = delete;
  ~FixtureMachine() {
    ::nftw(
        folder_.c_str(),
        [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); }, 8,
        FTW_DEPTH | FTW_PHYS);
  }

  Machine& machine() { return machine_; }
  Catalog& catalog() { return catalog_; }

  Selection select(const std::string& events, const std::string& groups = {},
                   const Target& target = {}, bool exact = false) {
    Selector selector{catalog_, target};
    if (!events.empty()) selector.add_events(events);
    if (!groups.empty()) selector.add_groups(groups);
    selector.add_default_metrics();
    return schedule(selector.take(), machine_, exact);
  }

  Plan plan(const Selection& selection, const Target& target = {}) {
    std::vector<std::size_t> own(selection.events.size());
    std::iota(own.begin(), own.end(), 0);
    std::erase_if(own, [&](std::size_t i) {
      return !selection.events[i].source->uses_perf_event || selection.events[i].problem;
    });
    return plan_counters(selection.events, own, target, machine_.pmus());
  }

 private:
  static std::string make_folder() {
    std::string name = "/tmp/pm-machine-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) std::abort();
    return name;
  }

  void add(const std::string& line) const {
    const std::string name = line.substr(0, line.find(' '));
    const std::string path =
        folder_ + (name.starts_with('/') ? "" : "/sys/bus/event_source/devices/") + name;
    for (auto slash = path.find('/', 1); slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
      ::mkdir(path.substr(0, slash).c_str(), 0755);
    }
    const std::string text = replaced(line.substr(name.size() + 1), "\\n", "\n") + "\n";
    const UniqueFd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644)};
    if (::write(file.get(), text.data(), text.size()) < 0) std::abort();
  }

  std::string folder_;
  Machine machine_;
  Catalog catalog_;
};

}  // namespace pm
