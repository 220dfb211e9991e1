#include "profile/sampling/perf/sampler.h"

#include "profile/sampling/perf/events.h"
#include "profile/sampling/perf/tasks.h"
#include "profile/sampling/syscalls.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

// A ring also wakes us when it fills, but that is work on the program's CPU. Deep stacks are
// completed from the live process, which must be soon after their samples.
constexpr Duration idle_drain_period = 30ms;
constexpr Duration busy_drain_period = 8ms;
constexpr Duration deep_drain_period = 2ms;
constexpr Duration deep_spell = 200ms;

struct SampleHead {
  std::uint64_t ip;
  pid_t pid, tid;
  std::uint64_t time_ns, id;
};

std::uint64_t time_of_record(RingRecord record) {
  if (record.header().type == PERF_RECORD_SAMPLE) return record.take<SampleHead>().time_ns;
  // Every other record ends in the time and the id.
  record.take_bytes(record.header().size - sizeof(perf_event_header) - 16);
  return record.take<std::uint64_t>();
}

class PerfSampler final : public Sampler {
 public:
  PerfSampler(const SamplingPlan& plan, PmuCatalog& pmus, Recording& recording, Profile& profile)
      : events_{plan, pmus},
        tasks_{recording},
        recording_{recording},
        profile_{profile},
        counts_busy_time_{plan.target.follows_tasks()} {
    profile.user_only = events_.events().front().narrowed;
    // A running process can end, or unload a library, before its first sample is read.
    if (plan.target.kind == TargetKind::process) {
      for (const pid_t pid : plan.pids) tasks_.space_of(pid);
    }
  }

  void join(Workload& workload) override {
    for (const UniqueFd& owner : events_.ring_owners())
      workload.loop().watch(owner.get(), [this] { drain(); });
    workload.loop().add_timer(Clock::now(), [this] {
      drain();
      const Instant now = Clock::now();
      if (now < deep_until_) return now + deep_drain_period;
      return now + (std::exchange(had_records_, false) ? busy_drain_period : idle_drain_period);
    });
  }

  void start() override { events_.start(); }

  void stop() override {
    events_.stop();
    drain();
    stopped_ = true;
    std::uint64_t lost = 0;
    for (std::size_t index = 0; index < events_.events().size(); ++index) {
      if (index > 0) profile_.group_events[index - 1].problem = events_.events()[index].problem;
      if (events_.events()[index].problem) continue;
      const SamplingEvents::Totals totals = events_.totals_of(index);
      lost += totals.lost;
      settle(index, totals.count);
    }
    // A ring tells of a loss only with its next record, and only Linux 6.0 has a count to read.
    profile_.lost = std::max(profile_.lost, lost);
    if (lost_changes_) {
      profile_.remarks.emplace_back(
          "The kernel dropped records of new processes and libraries, so some code may have no "
          "name, or that of code which was there before. Raise ulimit -l.");
    }
  }

 private:
  void settle(std::size_t index, std::optional<std::uint64_t> count) {
    if (index == 0 && counts_busy_time_) profile_.counted = count.value_or(0);
    if (events_.events()[index].is_clock) return;
    if (count) recording_.scale_to(index, *count);
    if (count == recording_.amount_of(index)) return;
    const Problem problem = count ? Problem{"an event happened too seldom to be sampled"}
                                  : Problem{"the PMU had no counter free for an event",
                                            "stop other profilers, or sample fewer events"};
    if (index > 0) profile_.group_events[index - 1].problem = problem;
    if (index == 0) profile_.remarks.push_back("There are no samples: " + problem.text() + ".");
  }

  // Each CPU has its own rings, and a sample on one can need a mapping that another has. All that
  // happened before a record is visible once the record is, so a second look finds it.
  void drain() {
    if (stopped_) return;
    std::vector<Ring>& rings = events_.rings();
    std::uint64_t horizon_ns = 0;
    for (Ring& ring : rings) {
      const auto& waiting = ring.waiting();
      if (!waiting.empty()) horizon_ns = std::max(horizon_ns, time_of_record(waiting.back()));
    }
    if (horizon_ns == 0) return;
    had_records_ = true;
    batch_.clear();
    for (std::size_t ring = 0; ring < rings.size(); ++ring) {
      // An interrupt can put a later record before an earlier one. A ring's own order must hold.
      std::uint64_t time_ns = 0;
      for (const RingRecord& record : rings[ring].waiting()) {
        time_ns = std::max(time_ns, time_of_record(record));
        if (time_ns > horizon_ns) break;
        batch_.push_back({time_ns, ring, record});
      }
    }
    std::ranges::stable_sort(batch_, {}, &Timed::time_ns);
    // After a failure here, no more is read.
    stopped_ = true;
    for (const Timed& each : batch_) {
      handle(each.record, SamplingEvents::holds_changes(each.ring));
      rings[each.ring].release(each.record);
    }
    stopped_ = false;
  }

  void handle(RingRecord record, bool among_changes) {
    const std::uint32_t type = record.header().type;
    if (type == PERF_RECORD_SAMPLE) {
      add_sample(record);
    } else if (type == PERF_RECORD_THROTTLE) {
      ++profile_.throttled;
    } else if (type == PERF_RECORD_LOST && among_changes) {
      lost_changes_ = true;
      tasks_.doubt_mappings();
    } else if (type == PERF_RECORD_LOST) {
      profile_.lost += record.take<std::array<std::uint64_t, 2>>()[1];
    } else {
      tasks_.apply(record);
    }
  }

  void add_sample(RingRecord& record) {
    const auto head = record.take<SampleHead>();
    const auto event = events_.event_with_id(head.id);
    if (!event) return;
    const std::uint64_t period = events_.events()[*event].period;
    const std::uint64_t amount = period != 0 ? period : record.take<std::uint64_t>();
    const bool in_user_code =
        (record.header().misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    Recording::Stack stack;
    if (*event == 0) {
      stack = whole_stack(head, record);
    } else if (!in_user_code) {
      recording_.push_kernel(stack, head.ip);
    } else if (const auto code = tasks_.space_of(head.pid).code_at(head.ip)) {
      recording_.push(stack, code->address);
    }
    recording_.add(*event, tasks_.recorded_thread(head.pid, head.tid), stack, amount);
  }

  Recording::Stack whole_stack(const SampleHead& head, RingRecord& record) {
    kernel_chain_.clear();
    for (auto left = record.take<std::uint64_t>(); left > 0 && !record.truncated(); --left) {
      const auto address = record.take<std::uint64_t>();
      // The chain has marks of context among its addresses. All but the first are return addresses.
      if (address != 0 && address < PERF_CONTEXT_MAX)
        kernel_chain_.push_back(kernel_chain_.empty() ? address : address - 1);
    }
    Recording::Stack stack;
    // A thread of the kernel, or one that is ending, has no registers in user space.
    if (const auto abi = record.take<std::uint64_t>(); abi != PERF_SAMPLE_REGS_ABI_NONE) {
      Registers registers;
      for (const unsigned number : sampled_registers)
        registers.set(number, record.take<std::uint64_t>());
      std::string_view room = record.take_bytes(record.take<std::uint64_t>());
      const std::uint64_t copied = room.empty() ? 0 : record.take<std::uint64_t>();
      // The rules of 32-bit code have other numbers for the registers.
      if (abi != PERF_SAMPLE_REGS_ABI_64) room = {};
      unwind_sample(head, registers, room.substr(0, copied),
                    !room.empty() && copied >= room.size());
      // In the middle of an exec, the registers are those of a program that is gone.
      if (kernel_chain_.empty() || !unwound_.frames.empty())
        stack = recording_.user_stack(unwound_);
      if (!kernel_chain_.empty() && !unwound_.frames.empty() && abi == PERF_SAMPLE_REGS_ABI_64)
        recording_.set_syscall(stack, syscall_entered_at(unwound_.frames.front(), registers));
    }
    std::ranges::reverse(kernel_chain_);
    for (const std::uint64_t address : kernel_chain_) recording_.push_kernel(stack, address);
    return stack;
  }

  void unwind_sample(const SampleHead& head, const Registers& registers, std::string_view copy,
                     bool goes_on) {
    AddressSpace& space = tasks_.space_of(head.pid);
    StackMemory copied{registers.sp(), copy};
    unwind(space, registers, copied, unwound_);
    if (unwound_.is_whole || !goes_on || unwound_.frames.empty()) return;

    const Instant taken{Duration{head.time_ns}};
    const Instant now = Clock::now();
    OuterFrames& outer = tasks_.outer_frames_of(head.pid, head.tid);
    if (outer.needs_read(unwound_, taken)) {
      StackMemory live{registers.sp(), copy, head.tid};
      unwind(space, registers, live, live_);
      if (live_.is_whole && live_.frames.size() >= unwound_.frames.size()) {
        outer.observe(live_, unwound_.frames.size(), now);
        deep_until_ = now + deep_spell;
      }
    }
    outer.complete(unwound_, taken);
  }

  struct Timed {
    std::uint64_t time_ns;
    std::size_t ring;
    RingRecord record;
  };

  SamplingEvents events_;
  SampledTasks tasks_;
  Recording& recording_;
  Profile& profile_;
  // A CPU's clock also counts while the CPU is idle.
  bool counts_busy_time_;
  bool lost_changes_ = false;
  bool stopped_ = false;
  bool had_records_ = true;
  Instant deep_until_;
  // These are kept to spare each sample their allocation.
  std::vector<Timed> batch_;
  std::vector<std::uint64_t> kernel_chain_;
  UnwoundStack unwound_;
  UnwoundStack live_;
};

}  // namespace

std::unique_ptr<Sampler> make_perf_sampler(const SamplingPlan& plan, PmuCatalog& pmus,
                                           Recording& recording, Profile& profile) {
  return std::make_unique<PerfSampler>(plan, pmus, recording, profile);
}

}  // namespace pm
