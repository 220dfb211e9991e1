#include "stat/measurement.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "counting/records.h"
#include "counting/top_down.h"
#include "process/rerun_input.h"
#include "stat/agreement.h"
#include "stat/main_cost.h"
#include "stat/pass.h"
#include "stat/regions/program_report.h"

namespace pm {
namespace {

constexpr const char* survivors_note =
    "Some of the command's processes could not be found or signalled, and may still run.";

const Topology* topology_for(const Target& target, const Events& events, Machine& machine) {
  if (!target.split_by_place()) return nullptr;
  try {
    return &machine.topology();
  } catch (const Error&) {
    const bool socket_wide = std::ranges::count(events, Scope::socket, &Event::scope) > 0;
    // CPUs can be counted without their labels, as where hwloc is missing.
    if (target.split == Dimension::cpu && !socket_wide) return nullptr;
    throw;
  }
}

[[noreturn]] void fail_strictly(const std::string& name, const Problem& problem) {
  throw Error{fmt::format("--strict: {} is unavailable: {}", name, problem.cause), problem.remedy};
}

// Default metrics are not asked for, and a group need not have on every CPU what some have.
void require_openable(const Selection& selection) {
  const auto problems = foreseeable_problems(selection);
  std::set<std::string> defined_groups;
  for (const Metric& metric : selection.metrics) {
    if (!metric.group.empty() && !metric.operands.empty() && metric.role == Metric::Role::metric)
      defined_groups.insert(metric.group);
  }
  for (const Item item : selection.shown) {
    if (item.kind == Item::Kind::event) {
      const Event& event = selection.events[item.index];
      if (event.problem) fail_strictly(event.name, *event.problem);
      continue;
    }
    const Metric& metric = selection.metrics[item.index];
    const bool optional =
        metric.beside || (metric.operands.empty() && defined_groups.contains(metric.group));
    if (problems[item.index] && !optional) fail_strictly(metric.name, *problems[item.index]);
  }
}

// A ratio of two counts of zero is no failure to count.
void require_counted(const Header& header, const RecordSet& totals, bool exact) {
  if (header.split != Dimension::none && totals.parts.size() == 1) {
    throw Error{fmt::format("--strict: no event could be split by {}", name_of(header.split)),
                "pm-list doctor says what limits perf_event here"};
  }
  for (const Record& record : totals.records) {
    const Definition& definition = header.definitions[record.definition];
    const bool is_event = definition.kind != Definition::Kind::metric;
    if (record.part != 0 || !is_event || definition.never_available) continue;
    if (!record.value.available()) fail_strictly(definition.name, *record.value.problem);
    if (exact && record.value.status == Status::estimated) {
      throw Error{fmt::format("--strict: {} is only estimated, despite --exact", definition.name),
                  "stop what else uses the PMU, and measure again"};
    }
  }
}

void note_narrowing(const Events& asked, const Events& opened, Notes& notes) {
  for (std::size_t i = 0; i < opened.size(); ++i) {
    if (opened[i].problem || !opened[i].user_only || asked[i].user_only) continue;

    const bool said = std::ranges::any_of(opened, [&](const Event& event) {
      return event.problem && event.problem->code == ProblemCode::needs_kernel_access;
    });
    notes.emplace_back(
        std::string{"Without root, the marked events are counted in user space only."} +
        (said ? "" : " To include the kernel: sudo sysctl kernel.perf_event_paranoid=1"));
    return;
  }
}

bool has_socket_values_in_regions(const Header& header, const RecordSet& totals) {
  return std::ranges::any_of(totals.records, [&](const Record& record) {
    const Part& part = totals.parts[record.part];
    return !part.region.empty() &&
           header.definitions[record.definition].scope_in(part) == Scope::socket;
  });
}

class Measurement {
 public:
  Measurement(PassContext& context, Selection selection, Sink& sink, const BeforeRun& before_run)
      : context_{context},
        before_run_{before_run},
        selection_{std::move(selection)},
        sink_{sink},
        totals_{selection_.events.size()},
        program_{selection_, context.target.split == Dimension::thread} {}

  int run() {
    const Events asked = selection_.events;
    const RerunInput input;
    const bool inherits_input = context_.request.streams.descriptors[0] < 0;
    // A later pass's failure must be known before the first one runs.
    for (std::size_t pass = 1; context_.request.strict && pass < selection_.passes; ++pass) {
      Notes unused;
      const Pass trial{context_, selection_, pass, totals_, unused};
    }
    for (std::size_t pass = 0; pass < selection_.passes; ++pass) {
      if (pass > 0 && inherits_input) input.rewind();
      run_pass(pass);
    }
    reconcile_totals(selection_.events, context_.target, left_processes_, totals_, outcome_.notes);
    note_narrowing(asked, selection_.events, outcome_.notes);
    if (runs_ > 1) {
      outcome_.notes.emplace_back(
          fmt::format("--exact ran the command {} times; elapsed is that of the first.", runs_));
      if (inherits_input) RerunInput::note_if_consumed(outcome_.notes);
    }
    std::set<std::string> said;
    std::erase_if(outcome_.notes, [&](const Note& note) { return !said.insert(note.text).second; });

    if (context_.request.interval) {
      refresh_kinds(selection_, header_);
    } else {
      header_ =
          make_header(context_.request, context_.target, selection_, context_.catalog.machine());
    }
    RecordSet totals = make_record_set(selection_, totals_, elapsed_, std::nullopt);
    add_program_records(totals);
    outcome_.verdicts = find_verdicts(selection_, totals_, elapsed_);
    name_bottlenecks(header_, totals, outcome_.verdicts);
    outcome_.main_cost =
        find_main_cost(context_.request, context_.pin, selection_, totals_, elapsed_[0]);
    outcome_.interrupted = stopped_;
    end_report(totals);
    if (context_.request.strict) require_counted(header_, totals, context_.request.exact);
    return outcome_.exit_code;
  }

 private:
  void begin_report() {
    header_ =
        make_header(context_.request, context_.target, selection_, context_.catalog.machine());
    sink_.begin(header_);
  }

  void end_report(const RecordSet& totals) {
    try {
      if (!context_.request.interval) sink_.begin(header_);
      sink_.end(totals, outcome_);
    } catch (const Error& error) {
      // This note must not be lost with the report.
      if (!left_survivors_) throw;
      throw Error{fmt::format("{}. {}", error.what(), survivors_note), error.remedy()};
    }
  }

  void add_program_records(RecordSet& totals) {
    program_.extend(header_, totals, outcome_.notes);
    if (totals.parts.back().region.empty()) return;
    if (!region_limitation_.empty())
      outcome_.notes.emplace_back(region_limitation_, Note::Topic::regions);
    if (context_.request.has_other_ranks() && has_socket_values_in_regions(header_, totals)) {
      outcome_.notes.emplace_back(
          "Under a launcher, a region counts every socket of the host while this rank is inside "
          "it.",
          Note::Topic::regions);
    }
    if (context_.target.delayed)
      outcome_.notes.emplace_back("The delay of -D does not apply to regions.",
                                  Note::Topic::regions);
  }

  void skip_pass(std::size_t number, const Problem& problem) {
    for (Event& event : selection_.events) {
      if (event.pass == number && !event.problem) event.problem = problem;
    }
    elapsed_.push_back(unavailable(problem));
  }

  // A later pass exists for its hardware events; without them there is no reason to run again.
  [[nodiscard]] std::optional<Problem> why_pointless(std::size_t number) const {
    std::optional<Problem> problem;
    for (const Event& event : selection_.events) {
      if (number == 0 || event.pass != number || !event.grouping) continue;
      if (!event.problem) return std::nullopt;
      problem = event.problem;
    }
    return problem;
  }

  void run_pass(std::size_t number) {
    if (before_run_ && !stopped_) before_run_(context_.tool);
    if (stopped_)
      return skip_pass(number, {"a signal ended the measurement before this event's run"});
    Pass pass{context_, selection_, number, totals_, outcome_.notes};
    if (context_.request.strict) require_openable(selection_);
    if (const auto problem = why_pointless(number)) return skip_pass(number, *problem);

    RegionMonitor* monitor = pass.link() == nullptr ? nullptr : pass.link()->monitor();
    const Pass::Listener listener{
        .started =
            [this] {
              if (context_.request.interval) begin_report();
            },
        .delay_ended =
            [this, monitor, number] {
              if (monitor != nullptr && number == 0) program_.restart_counters(monitor->plan());
            },
        .interval =
            [this, monitor](const TallyTable& table, const Interval& interval) {
              const std::vector length{counted(to_seconds(interval.length))};
              refresh_kinds(selection_, header_);
              RecordSet record_set = make_record_set(selection_, table, length, interval);
              if (monitor != nullptr)
                program_.extend_interval(*monitor, header_, record_set, outcome_.notes);
              sink_.interval(record_set);
            }};
    elapsed_.push_back(pass.run(listener));
    if (number == selection_.simulated_pass)
      elapsed_.back() = unavailable(ran_under_valgrind(context_.request.exact));
    if (monitor != nullptr) {
      program_.collect(*monitor, number, outcome_.notes);
      region_limitation_ = pass.link()->limitation();
    }
    const Workload& workload = pass.workload();
    stopped_ = workload.interrupted();
    left_processes_ = left_processes_ || workload.left_processes();
    if (workload.left_survivors() && !std::exchange(left_survivors_, true))
      outcome_.notes.emplace_back(survivors_note);
    if (runs_++ > 0 && workload.exit_code() != outcome_.exit_code) {
      outcome_.notes.emplace_back(
          "The runs ended with different exit codes, so they may not have done the same work.");
    }
    if (outcome_.exit_code == 0) outcome_.exit_code = workload.exit_code();
  }

  PassContext& context_;
  const BeforeRun& before_run_;
  Selection selection_;
  Sink& sink_;
  Header header_;
  TallyTable totals_;
  ProgramReport program_;
  std::string region_limitation_;
  std::vector<Value> elapsed_;
  Outcome outcome_;
  int runs_ = 0;
  bool stopped_ = false;
  bool left_processes_ = false;
  bool left_survivors_ = false;
};

}  // namespace

int measure(const Request& request, SeriesState& series, Sink& sink, const BeforeRun& before_run) {
  Catalog& catalog = series.catalog;
  const auto& [target, selection, pin] = series.resolved;
  PassContext context{.request = request,
                      .catalog = catalog,
                      .target = target,
                      .pin = pin,
                      .partition = partition_by(
                          target.split, topology_for(target, selection.events, catalog.machine())),
                      .processes = {request.pids.begin(), request.pids.end()},
                      .arena = series.arena};
  return Measurement{context, selection, sink, before_run}.run();
}

int measure(const Request& request, Machine& machine, Sink& sink) {
  SeriesState series{Catalog{machine}};
  series.resolved = resolve_request(request, series.catalog);
  return measure(request, series, sink, {});
}

void check_measurable(const Request& request, Machine& machine) {
  Catalog catalog{machine};
  resolve_request(request, catalog);
}

}  // namespace pm
