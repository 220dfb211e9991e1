#include "stat/regions/region_reader.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.h"
#include "process/process.h"
#include "runtime/regions/region_recorder.h"
#include "sources/app/cell_arithmetic.h"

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

// `later` less `earlier`, of the same thread and region.
ThreadRegion change_between(const ThreadRegion& earlier, ThreadRegion later) {
  later.begun -= earlier.begun;
  later.ended -= earlier.ended;
  for (std::size_t i = 0; i < earlier.sums.size(); ++i) later.sums[i] -= earlier.sums[i];
  for (const auto& [counter, amount] : earlier.amounts) later.amounts[counter] -= amount;
  later.inside_ns -= earlier.inside_ns;
  if (later.ended > 0 && !earlier.sums.empty())
    later.earlier_ns = excess(earlier.inside_ns, earlier.sums[0]);
  return later;
}

}  // namespace

void RegionReader::update() {
  reader_.advance([this](const BlockView& view) { return take(view); });
}

bool RegionReader::take(const BlockView& view) {
  if (view.kind == BlockKind::region) return take_region(view);
  if (view.kind == BlockKind::region_cell) return take_cell(view);
  if (view.kind == BlockKind::request)
    return (requests_[view.id] = view.as<RequestBlock>()) != nullptr;
  if (view.kind == BlockKind::thread) {
    auto* block = view.as<ThreadBlock>(plan_.counting.groups() * sizeof(Word));
    if (block != nullptr) owners_[view.id].block = block;
    return block != nullptr;
  }
  if (view.kind != BlockKind::mistake) return true;
  const auto* block = view.as<MistakeBlock>();
  const auto name = view.text(sizeof *block, block->name_bytes);
  const Mistake mistake = block->mistake;
  if (!name || mistake > Mistake::bad_name) return false;
  mistakes_.try_emplace(mistake, mistake_note(mistake, *name));
  return true;
}

bool RegionReader::take_region(const BlockView& view) {
  const std::size_t sum_bytes = plan_.counting.words() * sizeof(Word);
  auto* block = view.as<RegionBlock>(sum_bytes);
  if (block == nullptr) return false;
  const auto owner = owners_.find(block->thread);
  const auto name = view.text(sizeof *block + sum_bytes, block->name_bytes);
  if (owner == owners_.end() || !name || name->empty()) return false;
  Path path{.name = *name, .depth = 1, .bytes = name->size()};
  if (const BlockId id = block->outer; id != 0) {
    const auto outer = entry_at_.find(id);
    if (outer == entry_at_.end() || outer->second->owner != &owner->second) return false;
    path.outer = outer->second->path;
    path.depth += paths_[path.outer].depth;
    path.bytes += paths_[path.outer].bytes + 1;
  }
  if (path.depth > region_depth_limit || path.bytes > region_path_limit_bytes) return false;
  const auto [number, added] = path_numbers_.try_emplace({path.outer, *name}, paths_.size());
  if (added) path_bytes_ += paths_.emplace_back(std::move(path)).bytes;
  entry_at_[view.id] = &entries_.emplace_back(Entry{&owner->second, number->second, block});
  return true;
}

bool RegionReader::take_cell(const BlockView& view) {
  const auto* block = view.as<RegionCellBlock>();
  const auto entry = entry_at_.find(block->region);
  const std::size_t counter = block->counter;
  if (entry == entry_at_.end() || counter >= plan_.counters.size()) return false;
  entry->second->cells.push_back({&block->value, counter, block->floating != 0});
  used_counters_.insert(counter);
  return true;
}

std::optional<std::size_t> RegionReader::path_of(BlockId region) const {
  const auto entry = entry_at_.find(region);
  return entry == entry_at_.end() ? std::nullopt : std::optional{entry->second->path};
}

RequestBlock* RegionReader::request_at(BlockId id) const {
  const auto request = requests_.find(id);
  return request == requests_.end() ? nullptr : request->second;
}

bool RegionReader::refresh(Owner& owner) {
  ThreadBlock& block = *owner.block;
  const auto name = std::bit_cast<std::array<char, 16>>(
      std::array<std::uint64_t, 2>{block.name[0], block.name[1]});
  owner.read_ns = block.read_ns;
  owner.thread = {block.id, block.pid, {name.data(), ::strnlen(name.data(), name.size())}};
  owner.problems.resize(plan_.counting.groups());
  for (std::size_t group = 0; group < owner.problems.size(); ++group) {
    const auto error = static_cast<std::int64_t>(after<Word>(block)[group].load());
    if (error < error_unreachable || error > 4095) return false;
    const int code = static_cast<int>(error);
    if (code != 0 && !problems_.contains(code)) problems_[code] = thread_counter_problem(code);
    owner.problems[group] = code == 0 ? nullptr : &problems_[code];
  }
  return owner.thread.id > 0 && owner.thread.pid > 0;
}

std::uint64_t RegionReader::age_ns() const {
  return static_cast<std::uint64_t>((Clock::now() - made_at_).count());
}

std::optional<ThreadRegion> RegionReader::copy_of(const Entry& entry, std::uint64_t age_ns) const {
  RegionBlock& block = *entry.block;
  // The ends are read before the begins, so that a running thread cannot seem to have more of them.
  ThreadRegion copy{.owner = entry.owner, .path = entry.path, .ended = block.ended};
  copy.sums.assign(after<Word>(block), after<Word>(block) + plan_.counting.words());
  for (const Cell& cell : entry.cells)
    copy.amounts[cell.counter] += cell_number(*cell.value, cell.floating);
  copy.begun = block.begun;
  copy.flags = block.flags;
  copy.first_ns = block.first_ns;
  copy.last_ns = block.last_ns;
  copy.inside_ns = copy.sums[0];
  // No call takes under a nanosecond, and no thread far more time than has passed.
  if (copy.ended > copy.begun || std::max(copy.begun, copy.sums[0]) > 2 * age_ns)
    return std::nullopt;
  return copy;
}

std::optional<std::vector<ThreadRegion>> RegionReader::totals(Notes& notes) {
  update();
  for (auto& entry : owners_) {
    if (!refresh(entry.second)) reader_.mark_damaged();
  }
  const std::uint64_t age = age_ns();
  std::vector<ThreadRegion> regions;
  regions.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    auto copy = copy_of(entry, age);
    if (copy) regions.push_back(std::move(*copy));
    if (!copy) reader_.mark_damaged();
  }
  if (const Problem* problem = reader_.problem()) {
    notes.emplace_back("Its regions and counters are left out, as " + problem->text() + ".");
    return std::nullopt;
  }
  if (path_bytes_ > path_limit_bytes) {
    notes.emplace_back("The regions are left out, as their paths together are over 64 MiB.",
                       Note::Topic::regions);
    return std::nullopt;
  }
  for (const auto& mistake : mistakes_) notes.emplace_back(mistake.second, Note::Topic::regions);
  if (plan_.arena->head().misunderstood != 0) {
    notes.emplace_back(
        "A program's regions and counters are left out, as it has another version of pm's "
        "library. Link it again with this one.");
  }
  return regions;
}

std::vector<ThreadRegion> RegionReader::changes() {
  update();
  std::vector<ThreadRegion> changes;
  if (reader_.problem() != nullptr || path_bytes_ > path_limit_bytes) return changes;
  const std::uint64_t age = age_ns();
  const std::uint64_t length_ns = age - std::exchange(changes_at_ns_, age);
  const std::uint64_t now_ns = QuickClock{}.now_ns();
  for (Entry& entry : entries_) {
    if (!entry.reported) entry.reported = std::make_unique<ThreadRegion>();
    ThreadRegion& reported = *entry.reported;
    const bool is_unchanged =
        entry.block->begun == reported.begun && entry.block->ended == reported.ended;
    if (is_unchanged && reported.begun == reported.ended) continue;
    auto now = copy_of(entry, age);
    if (!now || !refresh(*entry.owner)) continue;
    // A thread that was killed never ends its call.
    if (is_unchanged && !process_exists(entry.owner->thread.id)) continue;
    // A marker that was reset counts from zero.
    if (now->ended < reported.ended || now->begun < reported.begun ||
        (!reported.sums.empty() && now->sums[0] < reported.sums[0]))
      reported = {};
    if (now->begun > now->ended && (now->flags & RegionBlock::knows_monitor) != 0)
      now->inside_ns += excess(now_ns, now->last_ns);
    now->inside_ns = std::clamp(now->inside_ns, reported.inside_ns, reported.inside_ns + length_ns);
    changes.push_back(change_between(reported, *now));
    reported = std::move(*now);
  }
  return changes;
}

}  // namespace pm
