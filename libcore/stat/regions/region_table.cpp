#include "stat/regions/region_table.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_map>

#include "base/text.h"
#include "model/region_path.h"
#include "runtime/regions/region_recorder.h"
#include "sources/app/arena_reader.h"

namespace pm {
namespace {

// Paths repeat their outer names, so an arena can stand for far more text than it holds.
constexpr std::size_t path_limit_bytes = std::size_t{64} << 20U;

std::string mistake_note(Mistake mistake, const std::string& name) {
  switch (mistake) {
    case Mistake::unmatched_end:
      return name.empty()
                 ? "A pm::Region ended in another thread than its own, or after an outer region."
                 : fmt::format("The region '{}' was ended without having begun in that thread.",
                               name);
    case Mistake::begun_twice:
      return fmt::format("The marker '{}' was started again before it was stopped.", name);
    case Mistake::too_deep:
      return fmt::format(
          "Regions over {} deep, or with a path over {} bytes, count as part of the outer one. The "
          "first is '{}'.",
          region_depth_limit, region_path_limit_bytes, name);
    default:
      return fmt::format("A region was left out, as its name is empty or over {} bytes.",
                         app_name_limit_bytes);
  }
}

}  // namespace

// Copies and checks the whole arena before any of it is believed.
class RegionTable::Loader {
 public:
  Loader(const RegionPlan& plan, Duration longest)
      : plan_{plan.counting},
        longest_ns_{static_cast<std::uint64_t>(longest.count()) * 2},
        entries_{plan.counting.entries_by_event(plan.events)} {}

  bool take(const BlockView& view) {
    if (view.kind == BlockKind::thread) return take_thread(view);
    if (view.kind == BlockKind::region) return take_region(view);
    if (view.kind != BlockKind::mistake) return true;
    const auto* block = view.as<MistakeBlock>();
    const auto name = view.text(sizeof *block, block->name_bytes);
    const Mistake mistake = block->mistake;
    if (!name || mistake > Mistake::bad_name) return false;
    mistakes.try_emplace(mistake, mistake_note(mistake, *name));
    return true;
  }

  void add_to(RegionTable& table, std::size_t pass) {
    std::map<std::tuple<const Node*, int, int>, std::uint64_t> elapsed_ns;
    for (ThreadRegion& entered : thread_regions_) {
      Node& outer = entered.outer == nullptr ? table.root_ : *entered.outer->node;
      Node*& known = outer.inner_by_name[entered.name];
      if (known == nullptr) {
        known = &table.nodes_.emplace_back();
        known->all =
            table.new_row({.region = region_path(outer.all.counts.part.region, entered.name)});
        outer.inner.push_back(known);
      }
      Node& node = *(entered.node = known);
      if (entered.begun == 0) continue;
      const Thread& thread = entered.owner->thread;
      const std::uint64_t thread_ns = elapsed_ns[{&node, thread.pid, thread.id}] += entered.sums[0];
      add_thread_region(node.all, entered, pass, thread_ns);
      if (!table.by_thread_) continue;
      const auto [row, added] = node.threads.try_emplace({thread.pid, thread.id});
      if (added) {
        row->second = table.new_row({.dimension = Dimension::thread,
                                     .id = thread.id,
                                     .region = node.all.counts.part.region,
                                     .pid = thread.pid,
                                     .name = thread.name});
      }
      add_thread_region(row->second, entered, pass, thread_ns);
    }
  }

  std::map<Mistake, std::string> mistakes;
  std::size_t path_bytes = 0;

 private:
  struct RecordedThread {
    Thread thread;
    std::uint64_t read_ns = 0;
    // By group.
    std::vector<const Problem*> problems;
  };
  struct ThreadRegion {
    const RecordedThread* owner = nullptr;
    const ThreadRegion* outer = nullptr;
    std::string name;
    std::size_t depth = 1;
    std::uint64_t ended = 0;
    std::uint64_t begun = 0;
    bool left_open = false;
    std::uint64_t first_ns = 0;
    std::uint64_t last_ns = 0;
    std::vector<std::uint64_t> sums;
    // Equal for equal paths.
    std::size_t path = 0;
    std::size_t path_bytes = 0;
    Node* node = nullptr;
  };

  bool take_thread(const BlockView& view) {
    auto* block = view.as<ThreadBlock>(plan_.groups() * sizeof(Word));
    if (block == nullptr) return false;
    const auto name = std::bit_cast<std::array<char, 16>>(
        std::array<std::uint64_t, 2>{block->name[0], block->name[1]});
    RecordedThread& owner = owners_[view.id];
    owner.read_ns = block->read_ns;
    owner.thread = {block->id, block->pid, {name.data(), ::strnlen(name.data(), name.size())}};
    for (const Word& word : std::span{after<Word>(*block), plan_.groups()}) {
      const auto error = static_cast<std::int64_t>(word.load());
      if (error < error_unreachable || error > 4095) return false;
      const int code = static_cast<int>(error);
      if (code != 0 && !problems_.contains(code)) problems_[code] = thread_counter_problem(code);
      owner.problems.push_back(code == 0 ? nullptr : &problems_[code]);
    }
    return owner.thread.id > 0 && owner.thread.pid > 0;
  }

  bool take_region(const BlockView& view) {
    const std::size_t sum_bytes = plan_.words() * sizeof(Word);
    auto* block = view.as<RegionBlock>(sum_bytes);
    if (block == nullptr) return false;
    const auto owner = owners_.find(block->thread);
    auto name = view.text(sizeof *block + sum_bytes, block->name_bytes);
    if (owner == owners_.end() || !name || name->empty()) return false;
    ThreadRegion entered{.owner = &owner->second, .name = std::move(*name), .ended = block->ended};
    entered.sums.assign(after<Word>(*block), after<Word>(*block) + plan_.words());
    entered.begun = block->begun;
    entered.left_open = block->left_open != 0;
    entered.first_ns = block->first_ns;
    entered.last_ns = block->last_ns;
    entered.path_bytes = entered.name.size();
    if (const BlockId id = block->outer; id != 0) {
      const auto outer = region_at_.find(id);
      if (outer == region_at_.end() || outer->second->owner != entered.owner) return false;
      entered.outer = outer->second;
      entered.depth += entered.outer->depth;
      entered.path_bytes += entered.outer->path_bytes + 1;
    }
    // No call takes under a nanosecond, and no thread far more time than has passed.
    if (entered.depth > region_depth_limit || entered.path_bytes > region_path_limit_bytes ||
        entered.ended > entered.begun || entered.begun > longest_ns_ ||
        entered.sums[0] > longest_ns_) {
      return false;
    }
    const auto [path, added] = paths_.try_emplace(
        {entered.outer == nullptr ? 0 : entered.outer->path, entered.name}, paths_.size() + 1);
    entered.path = path->second;
    if (added) path_bytes += entered.path_bytes;
    region_at_[view.id] = &thread_regions_.emplace_back(std::move(entered));
    return true;
  }

  void add_thread_region(Row& row, const ThreadRegion& entered, std::size_t pass,
                         std::uint64_t thread_ns) const {
    if (!row.first_pass) row.first_pass = pass;
    if (row.first_pass == pass) row.calls += entered.begun;
    if (row.first_pass == pass && entered.ended > 0) {
      row.spent_ns += entered.sums[0];
      row.reading_ns += entered.ended * entered.owner->read_ns;
      row.last_arrival_ns = std::max(row.last_arrival_ns, entered.first_ns);
      row.first_departure_ns = std::min(row.first_departure_ns, entered.last_ns);
    }
    row.cut_short = row.cut_short || entered.ended < entered.begun;
    row.counts.part.left_open = row.counts.part.left_open || row.cut_short || entered.left_open;
    if (entered.ended > 0)
      row.elapsed_ns[pass] = std::max(row.elapsed_ns[pass].value_or(0), thread_ns);
    for (std::size_t event = 0; event < entries_.size(); ++event) {
      if (entries_[event].empty()) continue;
      Observation observation{.reading = thread_reading(plan_, entries_[event], entered.sums)};
      for (const std::size_t entry : entries_[event]) {
        if (const Problem* problem = entered.owner->problems[plan_.entries[entry].group])
          observation = {.problem = problem};
      }
      auto& tally = row.counts.tallies[event];
      (tally ? *tally : tally.emplace()).add(observation, true);
    }
  }

  const ThreadPlan& plan_;
  std::uint64_t longest_ns_;
  std::vector<std::vector<std::size_t>> entries_;
  std::map<int, Problem> problems_;
  std::unordered_map<BlockId, RecordedThread> owners_;
  std::deque<ThreadRegion> thread_regions_;
  std::unordered_map<BlockId, const ThreadRegion*> region_at_;
  std::map<std::pair<std::size_t, std::string>, std::size_t> paths_;
};

RegionTable::Row RegionTable::new_row(Part part) const {
  return {.counts = {std::move(part), std::vector<std::optional<Tally>>(events_)},
          .elapsed_ns = std::vector<std::optional<std::uint64_t>>(passes_)};
}

void RegionTable::add(const RegionPlan& plan, std::size_t pass, Duration longest, Notes& notes) {
  Loader loader{plan, longest};
  ArenaReader reader{*plan.arena};
  reader.advance([&loader](const BlockView& view) { return loader.take(view); });
  if (const Problem* problem = reader.problem()) {
    notes.emplace_back("Its regions and counters are left out, as " + problem->text() + ".");
  } else if (loader.path_bytes > path_limit_bytes) {
    notes.emplace_back("The regions are left out, as their paths together are over 64 MiB.",
                       Note::Topic::regions);
  } else {
    loader.add_to(*this, pass);
    for (auto& mistake : loader.mistakes) notes.emplace_back(mistake.second, Note::Topic::regions);
    if (plan.arena->head().misunderstood != 0) {
      notes.emplace_back(
          "A program's regions and counters are left out, as it has another version of pm's "
          "library. Link it again with this one.");
    }
  }
}

std::vector<const RegionTable::Row*> RegionTable::rows() const {
  std::vector<const Row*> rows;
  std::vector<const Node*> waiting{root_.inner.rbegin(), root_.inner.rend()};
  while (!waiting.empty()) {
    const Node& node = *waiting.back();
    waiting.pop_back();
    if (node.all.first_pass) rows.push_back(&node.all);
    for (const auto& thread : node.threads) rows.push_back(&thread.second);
    waiting.insert(waiting.end(), node.inner.rbegin(), node.inner.rend());
  }
  return rows;
}

}  // namespace pm
