#include "sources/app/counter_reader.h"

#include <algorithm>
#include "base/text.h"
#include "sources/app/cell_arithmetic.h"

namespace pm {

void ArenaCounter::add_cell(int index, const Word& value, const CounterBlock& process,
                            bool floating) {
  Cells& cells = cells_[{index, &process}];
  cells.floating = floating;
  cells.values.push_back(&value);
}

CounterUse ArenaCounter::use() const {
  CounterUse use = CounterUse::total;
  for (const CounterBlock* process : processes_) {
    const CounterUse own = process->use.load(std::memory_order_relaxed);
    if (own == CounterUse::level) return own;
    if (own == CounterUse::peak) use = own;
  }
  return use;
}

std::map<int, long double> ArenaCounter::values() const {
  const CounterUse own_use = use();
  const bool peak = own_use == CounterUse::peak;
  // After an exec, a process's level is that of its new program.
  std::map<pid_t, const CounterBlock*> latest;
  for (const CounterBlock* process : processes_) latest[process->pid] = process;
  std::map<int, long double> values;
  for (const auto& [key, cells] : cells_) {
    if (own_use == CounterUse::level && latest[key.second->pid] != key.second) continue;
    std::uint64_t bits = 0;
    for (const Word* cell : cells.values)
      bits = cell_sum(bits, cell->load(std::memory_order_relaxed), cells.floating);
    const long double own = cell_number(bits, cells.floating);
    const auto [entry, first] = values.try_emplace(key.first, own);
    if (!first) entry->second = peak ? std::max(entry->second, own) : entry->second + own;
  }
  return values;
}

void CounterReader::update() {
  reader_.advance([this](const BlockView& view) {
    switch (view.kind) {
      case BlockKind::counter:
        return take_counter(view);
      case BlockKind::cell:
        return take_cell(view);
      case BlockKind::codelet:
        return take_codelet(view);
      default:
        return true;
    }
  });
}

bool CounterReader::take_counter(const BlockView& view) {
  const auto* block = view.as<CounterBlock>();
  const std::size_t name_bytes = block->name_bytes;
  const auto name = view.text(sizeof *block, name_bytes);
  const auto help = view.text(sizeof *block + name_bytes, block->help_bytes);
  const CounterScope scope = block->scope;
  const CounterType type = block->type;
  if (!name || name->empty() || !help || scope > CounterScope::per_codelet ||
      type > CounterType::real) {
    return false;
  }
  Registration& registration = registrations_[view.id];
  if (pid_ != 0 && block->pid != pid_) return true;
  const auto [entry, added] = by_name_.try_emplace(*name);
  ArenaCounter& counter = entry->second;
  if (added) {
    counter.description = {*name, block->id, scope, type, *help};
    ordered_.push_back(&counter);
  }
  counter.ambiguous = counter.ambiguous || counter.description.scope != scope;
  counter.add_process(*block);
  registration = {&counter, block, is_floating(type)};
  return true;
}

bool CounterReader::take_cell(const BlockView& view) {
  const auto* block = view.as<CellBlock>();
  const auto found = registrations_.find(block->counter);
  const auto named = codelet_blocks_.find(block->codelet);
  const int index = named == codelet_blocks_.end() ? block->index : named->second;
  if (found == registrations_.end() || index < 0 || index >= app_index_limit) return false;
  const Registration& of = found->second;
  if (of.counter != nullptr) of.counter->add_cell(index, block->value, *of.block, of.floating);
  return true;
}

bool CounterReader::take_codelet(const BlockView& view) {
  const auto* block = view.as<CodeletBlock>();
  const auto name = view.text(sizeof *block, block->name_bytes);
  int index = block->index;
  if (!name || index < 0 || index >= app_index_limit) return false;
  if (codelet_names_.contains(index)) index = codelet_names_.rbegin()->first + 1;
  index = codelet_numbers_.try_emplace(*name, index).first->second;
  codelet_names_.try_emplace(index, *name);
  codelet_blocks_[view.id] = index;
  return true;
}

const ArenaCounter* CounterReader::find(const std::string& name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return &found->second;
  const auto alike = [&](const ArenaCounter* counter) {
    return equal_ignoring_case(counter->description.name, name);
  };
  return std::ranges::count_if(ordered_, alike) == 1 ? *std::ranges::find_if(ordered_, alike)
                                                     : nullptr;
}

const std::string* CounterReader::codelet_name(int index) const {
  const auto found = codelet_names_.find(index);
  return found == codelet_names_.end() ? nullptr : &found->second;
}

}  // namespace pm
