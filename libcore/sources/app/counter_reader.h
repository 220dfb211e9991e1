// The application counters on an arena, with those of one name in several processes as one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sources/app/arena_reader.h"

namespace pm {

// The library's own counters have names that start with this.
inline constexpr std::string_view own_counter_prefix = "pm.";

struct CounterDescription {
  std::string name;
  int id = 0;
  CounterScope scope{};
  CounterType type{};
  std::string help;
};

class ArenaCounter {
 public:
  CounterDescription description;
  // Whether two processes disagree on its scope.
  bool ambiguous = false;

  void add_process(const CounterBlock& block) { processes_.push_back(&block); }
  void add_cell(int index, const Word& value, const CounterBlock& process, bool floating);

  [[nodiscard]] CounterUse use() const;
  // By worker or codelet; a global counter has only index 0.
  [[nodiscard]] std::map<int, long double> values() const;

 private:
  struct Cells {
    bool floating = false;
    std::vector<const Word*> values;
  };

  std::vector<const CounterBlock*> processes_;
  std::map<std::pair<int, const CounterBlock*>, Cells> cells_;
};

class CounterReader {
 public:
  // With a pid, only that process's counters.
  explicit CounterReader(const Arena& arena, pid_t pid = 0) : reader_{arena}, pid_{pid} {}

  // Takes in what has been registered since the last call.
  void update();
  [[nodiscard]] const Problem* problem() const { return reader_.problem(); }

  // In order of registration.
  [[nodiscard]] const std::vector<ArenaCounter*>& counters() const { return ordered_; }
  // In another letter case too, if only one matches. Null if there is none.
  [[nodiscard]] const ArenaCounter* find(const std::string& name) const;
  [[nodiscard]] const std::string* codelet_name(int index) const;

 private:
  struct Registration {
    ArenaCounter* counter = nullptr;
    const CounterBlock* block = nullptr;
    bool floating = false;
  };

  bool take_counter(const BlockView& view);
  bool take_cell(const BlockView& view);
  bool take_codelet(const BlockView& view);

  ArenaReader reader_;
  pid_t pid_;
  std::map<std::string, ArenaCounter> by_name_;
  std::vector<ArenaCounter*> ordered_;
  std::map<BlockId, Registration> registrations_;
  // Processes may number their codelets differently. A name keeps its first number, if that is
  // free.
  std::map<int, std::string> codelet_names_;
  std::map<std::string, int> codelet_numbers_;
  std::map<BlockId, int> codelet_blocks_;
};

}  // namespace pm
