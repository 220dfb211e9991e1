#include "runtime/counters/registry.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "base/immortal.h"
#include "base/suggest.h"
#include "base/text.h"
#include "os/library_lock.h"
#include "pm/error.h"
#include "runtime/program_arena.h"

namespace pm {
namespace {

// In the order of OwnCounter.
constexpr std::array<std::array<std::string_view, 2>, 6> own_counters{{
    {"pm.regions.calls", "Regions entered while something measured them"},
    {"pm.regions.threads", "Threads that entered such a region"},
    {"pm.regions.mistakes", "Calls that began or ended a region wrongly"},
    {"pm.event_sets.opened", "Event sets opened"},
    {"pm.event_sets.reads", "Reads of running event sets"},
    {"pm.listeners.calls", "Calls of counter listeners"},
}};

// One worker's or codelet's cells. Threads add to a total in cells of their own.
struct CellGroup {
  Word* shared = nullptr;
  std::vector<Word*> parts;
};

struct Registered {
  CounterDescription description;
  CounterUse use{};
  // Null until this process has put it on its arena.
  CounterBlock* block = nullptr;
  std::map<int, CellGroup> cells;
};

void check_app_name(std::string_view what, std::string_view name) {
  if (name.empty() || trim(name) != name || name.size() > app_name_limit_bytes) {
    throw UsageError{fmt::format("a {} cannot be named '{:.80}'", what, name),
                     "give 1 to 4096 bytes, with no space at either end"};
  }
}

class Registry {
 public:
  static Registry& instance() {
    static Registry& registry = *new Registry;
    return registry;
  }

  int add(CounterDescription wanted, CounterUse use) {
    if (const auto known = ids_.find(wanted.name); known != ids_.end()) {
      Registered& counter = at(known->second);
      const CounterDescription& first = counter.description;
      if (first.scope != wanted.scope || first.type != wanted.type) {
        throw UsageError{fmt::format("the counter '{}' is already registered, as {} and {}",
                                     first.name, name_of(first.scope), name_of(first.type)),
                         "choose another name"};
      }
      settle_use(counter, use);
      return first.id;
    }
    if (counters_.size() >= counter_limit)
      throw UsageError{fmt::format("there are {} counters already", counter_limit)};
    wanted.id = static_cast<int>(counters_.size());
    Registered& counter = counters_.emplace_back(Registered{std::move(wanted), use});
    ids_.emplace(counter.description.name, counter.description.id);
    by_scope.at(static_cast<std::size_t>(counter.description.scope))
        .push_back(counter.description.id);
    publish(counter);
    return counter.description.id;
  }

  Registered& at(int id) {
    if (id < 0 || static_cast<std::size_t>(id) >= counters_.size()) {
      throw UsageError{fmt::format("no counter has the id {}", id),
                       "use what pm_counter_register() gave"};
    }
    return counters_[static_cast<std::size_t>(id)];
  }

  Registered& named(std::string_view name) {
    if (const auto known = ids_.find(name); known != ids_.end()) return at(known->second);
    std::vector<std::string> names;
    for (const Registered& counter : counters_) names.push_back(counter.description.name);
    throw UsageError{fmt::format("no counter is named '{:.80}'", name),
                     did_you_mean(name, names, "register it first")};
  }

  static void settle_use(Registered& counter, CounterUse use) {
    const bool unused_level = use == CounterUse::peak && counter.cells.empty();
    if (counter.use != CounterUse::total && !unused_level) return;
    counter.use = use;
    if (counter.block != nullptr) counter.block->use = use;
  }

  // With a full arena, the program's own view stays right.
  Word* new_cell(Registered& counter, int index, std::uint64_t value) {
    publish(counter);
    const Arena* arena = program_arena();
    auto* cell = counter.block == nullptr ? nullptr : arena->allocate<CellBlock>();
    if (cell == nullptr) return &spare_cells_.emplace_back(value);
    cell->counter = arena->id_of(counter.block);
    cell->index = std::max(index, 0);
    if (const auto named = codelet_blocks.find(index);
        named != codelet_blocks.end() && counter.description.scope == CounterScope::per_codelet)
      cell->codelet = named->second;
    cell->value = value;
    Arena::publish(*cell);
    return &cell->value;
  }

  std::array<std::vector<int>, counter_scope_names.size()> by_scope;
  std::map<std::string, int, std::less<>> codelets;
  std::map<int, BlockId> codelet_blocks;

 private:
  Registry() {
    for (const auto& [name, help] : own_counters) {
      add({std::string{name}, 0, CounterScope::global, CounterType::int64, std::string{help}},
          CounterUse::total);
    }
    ::pthread_atfork(nullptr, nullptr, [] { instance().start_afresh(); });
  }

  // A forked child counts from zero, so that nothing is reported twice.
  void start_afresh() {
    if (program_watcher() == Watcher::nobody) codelet_blocks.clear();
    for (Registered& counter : counters_) {
      counter.block = nullptr;
      counter.cells.clear();
    }
  }

  static void publish(Registered& counter) {
    const Arena* arena = program_arena();
    if (counter.block != nullptr || arena == nullptr) return;
    const CounterDescription& own = counter.description;
    auto* block = arena->allocate<CounterBlock>(own.name.size() + own.help.size());
    if (block == nullptr) return;
    block->pid = ::getpid();
    block->id = own.id;
    block->scope = own.scope;
    block->type = own.type;
    block->use = counter.use;
    block->name_bytes = static_cast<std::uint32_t>(own.name.size());
    block->help_bytes = static_cast<std::uint32_t>(own.help.size());
    std::ranges::copy(own.name + own.help, after<char>(*block));
    Arena::publish(*block);
    counter.block = block;
  }

  std::deque<Registered> counters_;
  std::map<std::string_view, int> ids_;
  std::deque<Word> spare_cells_;
};

std::uint64_t sum_of_parts(const CellGroup& cells, bool floating) {
  std::uint64_t sum = 0;
  for (const Word* part : cells.parts)
    sum = cell_sum(sum, part->load(std::memory_order_relaxed), floating);
  return sum;
}

std::uint64_t bits_of(const CellGroup& cells, bool floating) {
  return cell_sum(sum_of_parts(cells, floating), cells.shared == nullptr ? 0 : cells.shared->load(),
                  floating);
}

}  // namespace

int register_counter(CounterScope scope, std::string_view name, CounterType type,
                     std::string_view help, CounterUse use) {
  check_app_name("counter", name);
  if (name.starts_with(own_counter_prefix))
    throw UsageError{fmt::format("names such as '{}' are the library's own", name),
                     "leave pm. out"};
  if (help.size() > app_name_limit_bytes)
    throw UsageError{fmt::format("the help of '{}' is over 4096 bytes", name), "shorten it"};
  const LibraryLock lock;
  return Registry::instance().add({std::string{name}, 0, scope, type, std::string{help}}, use);
}

int register_codelet(std::string_view name) {
  check_app_name("codelet", name);
  const LibraryLock lock;
  auto& codelets = Registry::instance().codelets;
  const auto [entry, added] = codelets.try_emplace(std::string{name}, codelets.size());
  const Arena* arena = added ? program_arena() : nullptr;
  if (auto* block = arena == nullptr ? nullptr : arena->allocate<CodeletBlock>(name.size())) {
    block->index = entry->second;
    block->name_bytes = static_cast<std::uint32_t>(name.size());
    std::ranges::copy(name, after<char>(*block));
    Arena::publish(*block);
    Registry::instance().codelet_blocks[entry->second] = arena->id_of(block);
  }
  return entry->second;
}

const CounterDescription& counter_with_id(int id) {
  const LibraryLock lock;
  return Registry::instance().at(id).description;
}

const CounterDescription& counter_named(std::string_view name) {
  const LibraryLock lock;
  return Registry::instance().named(name).description;
}

const std::vector<int>& counters_of_scope(CounterScope scope) {
  return Registry::instance().by_scope.at(static_cast<std::size_t>(scope));
}

long double counter_value(int id, int index) {
  const LibraryLock lock;
  const Registered& counter = Registry::instance().at(id);
  const bool floating = is_floating(counter.description.type);
  const auto value_of = [floating](const CellGroup& cells) {
    return cell_number(bits_of(cells, floating), floating);
  };
  if (index != no_index) {
    const auto found = counter.cells.find(index);
    return found == counter.cells.end() ? 0 : value_of(found->second);
  }
  std::optional<long double> all;
  for (const auto& entry : counter.cells) {
    const long double value = value_of(entry.second);
    all = !all ? value : counter.use == CounterUse::peak ? std::max(*all, value) : *all + value;
  }
  return all.value_or(0);
}

void check_counter_access(int id, int index, CounterType type) {
  const CounterDescription& counter = counter_with_id(id);
  if (type != counter.type) {
    throw UsageError{fmt::format("the counter '{}' is of {}, not {}", counter.name,
                                 name_of(counter.type), name_of(type)),
                     fmt::format("use the functions for {}", name_of(counter.type))};
  }
  if (index == no_index) return;
  if (counter.scope == CounterScope::global)
    throw UsageError{fmt::format("the counter '{}' is global", counter.name), "give no index"};
  if (index < 0 || index >= app_index_limit) {
    throw UsageError{fmt::format("the index for '{}' is out of range", counter.name),
                     fmt::format("give 0 to {}", app_index_limit - 1)};
  }
}

CellGrant change_counter(int id, int index, CounterType type, CounterChange change,
                         std::uint64_t operand) {
  const LibraryLock lock;
  check_counter_access(id, index, type);
  Registry& registry = Registry::instance();
  Registered& counter = registry.at(id);
  if (index == no_index && counter.description.scope != CounterScope::global) {
    throw UsageError{fmt::format("the counter '{}' is {}", counter.description.name,
                                 name_of(counter.description.scope)),
                     "give an index, with the function that ends in _at"};
  }
  if (change != CounterChange::add)
    Registry::settle_use(counter,
                         change == CounterChange::set ? CounterUse::level : CounterUse::peak);
  CellGroup& cells = counter.cells[index];
  if (counter.use == CounterUse::total)
    return {cells.parts.emplace_back(registry.new_cell(counter, index, operand))};

  const bool floating = is_floating(type);
  if (cells.shared == nullptr && cells.parts.empty()) {
    cells.shared = registry.new_cell(counter, index, operand);
    return {cells.shared, true};
  }
  if (cells.shared == nullptr) cells.shared = registry.new_cell(counter, index, 0);
  // What threads added while it was a total stays in their cells.
  if (change != CounterChange::add)
    operand = cell_difference(operand, sum_of_parts(cells, floating), floating);
  change_shared_cell(*cells.shared, change, operand, floating);
  return {change == CounterChange::add || cells.parts.empty() ? cells.shared : nullptr, true};
}

}  // namespace pm
