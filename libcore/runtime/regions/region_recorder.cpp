#include "runtime/regions/region_recorder.h"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "os/no_cancellation.h"
#include "runtime/counters/thread_cells.h"

namespace pm {
namespace {

bool is_region_name(std::string_view name) {
  return !name.empty() && name.size() <= app_name_limit_bytes;
}

}  // namespace

RegionRecorder::RegionRecorder(const RegionPlan& plan, OpenListener listener)
    : plan_{plan},
      listener_{listener},
      snapshot_(plan.counting.words()),
      overflow_(sizeof(RegionBlock) / sizeof(Word) + snapshot_.size()) {
  introduce();
}

void RegionRecorder::introduce() {
  calls_ = &own_cell(OwnCounter::region_calls);
  add_to(own_cell(OwnCounter::region_threads), 1);
  ids_ = outer_ids(plan_);
  monitor_ = {plan_, ids_};
  counters_.emplace(ThreadPlan{});
  has_counters_ = false;
  cells_ = {};
  cells_.update(plan_);
  thread_ = plan_.arena->allocate<ThreadBlock>(plan_.counting.groups() * sizeof(Word));
  if (thread_ == nullptr) return;
  thread_->pid = ids_ ? ids_->pid : ::getpid();
  thread_->id = ids_ ? ids_->thread : ::gettid();
  publish_name();
  Arena::publish(*thread_);
}

void RegionRecorder::open_counters() {
  if (has_counters_) return;
  const NoCancellation no_cancellation;
  const int programs_errno = errno;
  try {
    counters_.emplace(plan_.counting, DescriptorShare::small);
  } catch (...) {
    counters_.emplace(ThreadPlan{});
    throw;
  }
  has_counters_ = true;
  if (plan_.sends_counters) send_hardware_counters(ids_ && thread_ != nullptr);
  counters_->enable();
  // Reading shows what found no room, and takes a first read's page faults out of any region.
  std::uint64_t read_ns = UINT64_MAX;
  for (int round = 0; round < 3; ++round) {
    const std::uint64_t begin_ns = clock_.now_ns();
    for (ThreadCounters::Group& group : counters_->groups())
      counters_->read_quickly(group, snapshot_.data());
    read_ns = std::min(read_ns, clock_.now_ns() - begin_ns);
  }
  if (thread_ != nullptr) thread_->read_ns = read_ns;
  publish_errors();
  listener_(*this);
  errno = programs_errno;
}

// They push pm-stat's own counters off the PMU, so they may start only if it has them for its
// totals.
void RegionRecorder::send_hardware_counters(bool is_known_to_pm_stat) {
  std::vector<int> descriptors;
  const auto& entries = plan_.counting.entries;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].way == ThreadEntry::Way::hardware) descriptors.push_back(counters_->fd_of(i));
  }
  int error = error_unreachable;
  for (ThreadCounters::Group& group : counters_->groups()) {
    if (group.entries[0].way != ThreadEntry::Way::hardware) continue;
    // pm-stat's copy keeps the counter alive, so the program could close ours in no time.
    group.checks_each_read = true;
    if (group.error != 0) error = group.error;
  }
  if (is_known_to_pm_stat && error == error_unreachable &&
      send_counters(plan_, *thread_, descriptors))
    return;
  for (ThreadCounters::Group& group : counters_->groups()) {
    if (group.entries[0].way == ThreadEntry::Way::hardware) counters_->close(group, error);
  }
}

bool RegionRecorder::lacks_descriptors() const {
  return std::ranges::count(counters_->groups(), EMFILE, &ThreadCounters::Group::error) > 0;
}

void RegionRecorder::publish_errors() {
  if (thread_ == nullptr) return;
  Word* error = after<Word>(*thread_);
  for (const ThreadCounters::Group& group : counters_->groups())
    *error++ = static_cast<std::uint64_t>(group.error);
}

void RegionRecorder::publish_name() {
  std::array<std::uint64_t, 2> name{};
  ::prctl(PR_GET_NAME, name.data());
  thread_->name[0] = name[0];
  thread_->name[1] = name[1];
}

RegionRecorder::Node& RegionRecorder::inner_node(Node& outer, std::string_view name) {
  auto known = by_name_.find({&outer, name});
  if (known == by_name_.end()) {
    Node& added = nodes_.emplace_back(Node{.name = std::string{name},
                                           .outer = &outer,
                                           .start = snapshot_,
                                           .depth = outer.depth + 1,
                                           .path_bytes = outer.path_bytes + 1 + name.size()});
    known = by_name_.emplace(Key{&outer, added.name}, &added).first;
  }
  Node& node = *known->second;
  publish(node);
  return node;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as regions nest.
void RegionRecorder::publish(Node& node) {
  if (node.block != nullptr || node.outer == nullptr) return;
  publish(*node.outer);
  const Arena& arena = *plan_.arena;
  const std::size_t sum_bytes = snapshot_.size() * sizeof(Word);
  const bool placed = thread_ != nullptr && is_placed(*node.outer);
  RegionBlock* block = placed ? arena.allocate<RegionBlock>(sum_bytes + node.name.size()) : nullptr;
  node.block = block == nullptr ? reinterpret_cast<RegionBlock*>(overflow_.data()) : block;
  if (block == nullptr) return;
  block->first_ns = clock_.now_ns();
  if (plan_.has_monitor()) block->flags = RegionBlock::knows_monitor;
  block->thread = arena.id_of(thread_);
  block->outer = node.outer->block == nullptr ? 0 : arena.id_of(node.outer->block);
  block->name_bytes = static_cast<std::uint32_t>(node.name.size());
  std::ranges::copy(node.name, after<char>(*block, sum_bytes));
  Arena::publish(*block);
}

Mistake RegionRecorder::note(Mistake mistake, std::string_view name) {
  add_to(own_cell(OwnCounter::region_mistakes), 1);
  if (std::exchange(noted_.at(static_cast<std::size_t>(mistake)), true)) return mistake;
  name = name.substr(0, 200);
  if (auto* block = plan_.arena->allocate<MistakeBlock>(name.size())) {
    block->mistake = mistake;
    block->name_bytes = static_cast<std::uint32_t>(name.size());
    std::ranges::copy(name, after<char>(*block));
    Arena::publish(*block);
  }
  return mistake;
}

RegionRecorder::Outcome RegionRecorder::refuse_begin(std::string_view name) {
  if (!is_region_name(name)) return note(Mistake::bad_name, name);
  if (skipped_ == 0 && current_->depth < region_depth_limit &&
      current_->path_bytes + name.size() <= region_path_limit_bytes)
    return std::nullopt;
  ++skipped_;
  return note(Mistake::too_deep, name);
}

void RegionRecorder::tell_monitor(const Node& node, RegionRequest::Action action,
                                  bool whole_process) {
  if (!is_placed(node) || !(whole_process || plan_.has_socket_events)) return;
  monitor_.request({.region = plan_.arena->id_of(node.block),
                    .action = action,
                    .whole_process = whole_process ? 1U : 0U,
                    .begun_ns = node.start[0],
                    .ended_ns = node.block->last_ns});
}

// The wait for the monitor lies outside of what the thread counts.
void RegionRecorder::start(Node& node, RegionExtent extent) {
  if (is_plain(extent)) return enter(node);
  const bool whole_process = extent == RegionExtent::process;
  if (whole_process) node.block->flags |= RegionBlock::whole_process;
  cells_.begin(node.shares);
  tell_monitor(node, RegionRequest::Action::begin, whole_process);
  enter(node);
  node.state = whole_process ? State::of_process : State::of_thread;
}

void RegionRecorder::stop(Node& node) {
  const State state = node.state;
  if (state == State::idle) return;
  leave(node);
  if (state != State::plain && is_placed(node)) cells_.end(node.shares, *plan_.arena, *node.block);
  tell_monitor(node, RegionRequest::Action::end, state == State::of_process);
}

void RegionRecorder::abandon(Node& node) {
  if (node.state != State::idle) node.block->flags |= RegionBlock::left_open;
  stop(node);
}

void RegionRecorder::follow_new_cells() {
  const bool had_none = cells_.empty();
  cells_.update(plan_);
  if (!had_none || cells_.empty()) return;
  for (Node& node : nodes_) {
    node.next_sibling = nullptr;
    if (node.state == State::plain) node.state = State::of_thread;
  }
}

RegionRecorder::Outcome RegionRecorder::begin_unusually(std::string_view name,
                                                        RegionExtent extent) {
  if (const Outcome mistake = refuse_begin(name)) return mistake;
  if (extent == RegionExtent::thread) open_counters();
  Node& node = inner_node(*current_, name);
  if (current_->last_inner != nullptr && is_plain(extent))
    current_->last_inner->next_sibling = &node;
  // A pm-stat without a monitor would take the thread's counts for those of the process.
  if (extent == RegionExtent::thread || plan_.has_monitor()) start(node, extent);
  current_ = current_->last_inner = &node;
  return std::nullopt;
}

RegionRecorder::Outcome RegionRecorder::end_unusually(std::string_view name, const void* begun) {
  if (begun == nullptr && !is_region_name(name)) return note(Mistake::bad_name, name);
  if (skipped_ > 0) {
    --skipped_;
    return std::nullopt;
  }
  Node* match = current_;
  while (match != &root_ && (begun == nullptr ? match->name != name : match != begun))
    match = match->outer;
  if (match == &root_) return note(Mistake::unmatched_end, name);
  for (; current_ != match; current_ = current_->outer) abandon(*current_);
  stop(*match);
  current_ = match->outer;
  return std::nullopt;
}

RegionRecorder::Outcome RegionRecorder::marker(MarkerCall call, std::string_view name) {
  if (!is_region_name(name)) return note(Mistake::bad_name, name);
  open_counters();
  Node& node = inner_node(markers_, name);
  const bool running = node.state != State::idle;
  if (call == MarkerCall::start) {
    if (running) return note(Mistake::begun_twice, name);
    if (node.block->begun == 0) node.block->first_ns = clock_.now_ns();
    start(node, RegionExtent::thread);
  } else if (call == MarkerCall::stop) {
    if (!running) return note(Mistake::unmatched_end, name);
    stop(node);
  } else if (call == MarkerCall::reset) {
    node.block->ended = 0;
    node.block->begun = running ? 1 : 0;
    for (Word& sum : std::span{after<Word>(*node.block), snapshot_.size()}) sum = 0;
    for (const FollowedCells::Share& share : node.shares) {
      if (share.block != nullptr) share.block->value = 0;
    }
    tell_monitor(node, RegionRequest::Action::reset, false);
  }
  return std::nullopt;
}

std::optional<RegionRecorder::MarkerSums> RegionRecorder::marker_sums(std::string_view name) const {
  const auto known = by_name_.find({&markers_, name});
  if (known == by_name_.end() || known->second->block == nullptr) return std::nullopt;
  RegionBlock& block = *known->second->block;
  const std::vector<std::uint64_t> sums(after<Word>(block), after<Word>(block) + snapshot_.size());
  MarkerSums result{block.ended, static_cast<double>(sums[0]) / 1e9};
  const ThreadPlan& counting = plan_.counting;
  for (const auto& entries : counting.entries_by_event(plan_.events)) {
    const Reading reading = thread_reading(counting, entries, sums);
    const bool failed = std::ranges::any_of(entries, [&](std::size_t entry) {
      return counters_->groups()[counting.entries[entry].group].error != 0;
    });
    if (entries.empty() || failed || (reading.enabled_ns > 0 && reading.running_ns == 0)) {
      result.events.push_back(std::numeric_limits<double>::quiet_NaN());
      continue;
    }
    const std::uint64_t count =
        reading.enabled_ns == 0 ? reading.count
                                : rescale(reading.count, reading.enabled_ns, reading.running_ns);
    result.events.push_back(static_cast<double>(count) * counting.entries[entries[0]].scale);
  }
  if (plan_.marker_events.empty()) return result;
  const std::vector<double> all = std::exchange(result.events, {});
  for (const std::uint32_t event : plan_.marker_events)
    result.events.push_back(event < all.size() ? all[event]
                                               : std::numeric_limits<double>::quiet_NaN());
  return result;
}

void RegionRecorder::restart_after_fork() {
  root_.last_inner = markers_.last_inner = nullptr;
  for (Node& node : nodes_) {
    node.last_inner = node.next_sibling = nullptr;
    node.block = nullptr;
    node.shares.clear();
    node.state = State::idle;
  }
  introduce();
}

void RegionRecorder::finish() {
  for (; current_ != &root_; current_ = current_->outer) abandon(*current_);
  for (Node& node : nodes_) abandon(node);
  if (thread_ != nullptr) publish_name();
}

}  // namespace pm
