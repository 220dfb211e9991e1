#include "counting/session.h"

#include <algorithm>

#include "topology/cpu_domains.h"

namespace pm {

CountingSession::CountingSession(Catalog& catalog, Events& events, const Target& target,
                                 Options options, Notes& notes)
    : catalog_{catalog},
      events_{events},
      options_{std::move(options)},
      forgets_ended_threads_{target.forgets_ended_threads},
      latest_{events.size()} {
  open(target, notes);
}

void CountingSession::open(const Target& target, Notes& notes) {
  meters_ = catalog_.open(events_, options_.selected, target, notes);
  for (const auto* meters : {&meters_.quick, &meters_.slow}) {
    for (const auto& meter : *meters) polls_due_.emplace_back(meter.get(), Instant{});
  }
}

Instant CountingSession::start() {
  for (const auto& meter : meters_.slow) meter->start();
  const Instant now = Clock::now();
  for (const auto& meter : meters_.quick) meter->start();
  return now;
}

void CountingSession::watch(EventLoop& loop) {
  for (const auto& entry : polls_due_) entry.first->watch(loop);
}

Instant CountingSession::poll() {
  const Instant now = Clock::now();
  Instant next = Instant::max();
  for (auto& [meter, due] : polls_due_) {
    if (due <= now) {
      // The first call only sets the time.
      if (due != Instant{}) meter->poll();
      due = meter->poll_period() > Duration{} ? now + meter->poll_period() : Instant::max();
    }
    next = std::min(next, due);
  }
  return next;
}

void CountingSession::read_period(bool is_last, const Correction& correct) {
  const auto read_all = [&](const auto& meters) {
    for (const auto& meter : meters) {
      if (is_last) meter->stop();
    }
    for (const auto& meter : meters) meter->read(observations_);
  };
  observations_.clear();
  read_all(meters_.quick);
  // A correction reads counters too, so it must not wait for the slow sources.
  if (correct) correct(observations_);
  read_all(meters_.slow);
  if (!std::exchange(has_partial_period_, false)) latest_.clear();
  latest_.add(observations_, events_, options_.partition);
}

const Observations& CountingSession::read_for_regions(bool with_tasks, const Correction& correct) {
  observations_.clear();
  for (const auto& meter : meters_.quick) meter->read_for_regions(observations_, with_tasks);
  if (with_tasks && correct) correct(observations_);
  // A level is that of the period's end.
  std::erase_if(observations_, [this](const Observation& observation) {
    return events_[observation.event].aggregate != Aggregate::sum;
  });
  if (!std::exchange(has_partial_period_, true)) latest_.clear();
  latest_.add(observations_, events_, options_.partition);
  return observations_;
}

void CountingSession::tally(TallyTable& totals, Duration length) const {
  totals.append(latest_, events_, length);
  if (forgets_ended_threads_) totals.keep_threads_of(latest_);
}

void CountingSession::move_to(TallyTable& totals, Duration length) {
  totals.append(std::move(latest_), events_, length);
}

TallyTable CountingSession::finish(Notes& notes, const Correction& correct) {
  observations_.clear();
  for (const auto* meters : {&meters_.quick, &meters_.slow}) {
    for (const auto& meter : *meters) meter->finish(observations_, notes);
  }
  if (correct) correct(observations_);
  TallyTable whole{events_.size()};
  whole.add(observations_, events_, options_.partition);
  return whole;
}

void CountingSession::close() {
  polls_due_.clear();
  meters_ = {};
}

std::vector<std::size_t> events_where(const Events& events,
                                      const std::function<bool(const Event&)>& wanted) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (wanted(events[i])) indices.push_back(i);
  }
  return indices;
}

void cover_sockets(Target& target, const Events& events, Machine& machine) {
  if (std::ranges::count(events, Scope::socket, &Event::scope) > 0)
    target.socket_cpus = cpus_on_same_sockets(target.cpus, machine.topology());
}

}  // namespace pm
