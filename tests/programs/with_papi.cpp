// PAPI's calls on known work. Each scenario prints JSON, and takes its events from TEST_EVENTS.
#include <papi.h>
#include <sys/wait.h>

#include <sstream>
#include <stdexcept>

#include "work.h"

namespace {

using Counts = std::vector<long long>;

void check(int result) {
  if (result == PAPI_OK) return;
  PAPI_perror("with_papi");
  throw std::runtime_error{"result " + std::to_string(result)};
}

void print_numbers(const Counts& numbers) {
  std::string text;
  for (const long long number : numbers)
    text += (text.empty() ? "" : ", ") + std::to_string(number);
  std::printf("[%s]\n", text.c_str());
}

int empty_set() {
  int set = PAPI_NULL;
  PAPI_library_init(PAPI_VER_CURRENT);
  check(PAPI_create_eventset(&set));
  return set;
}

// Gives the result for each event.
Counts add_events(int set) {
  const char* names = std::getenv("TEST_EVENTS");
  std::istringstream words{names == nullptr ? "" : names};
  Counts results;
  for (std::string name; words >> name;) results.push_back(PAPI_add_named_event(set, name.c_str()));
  return results;
}

void add_all(int set) {
  for (const long long result : add_events(set)) check(static_cast<int>(result));
}

Counts count(int set, const std::function<void()>& work) {
  Counts counts(static_cast<std::size_t>(PAPI_num_events(set)));
  check(PAPI_start(set));
  work();
  check(PAPI_stop(set, counts.data()));
  return counts;
}

// Takes turns, fresh pages, a domain, and whether to multiplex.
void known_work(const Numbers& numbers) {
  const int set = empty_set();
  PAPI_option_t option{.domain = {.eventset = set, .domain = static_cast<int>(numbers.at(2))}};
  check(PAPI_set_opt(PAPI_DOMAIN, &option));
  if (numbers.at(3) != 0) check(PAPI_set_multiplex(set));
  add_all(set);
  print_numbers(count(set, [&] {
    run_loop(numbers.at(0));
    touch_pages(numbers.at(1));
  }));
}

// Prints the first event after each call, with the given number of fresh pages before it.
void steps(const Numbers& numbers) {
  const int set = empty_set();
  check(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
  Counts seen;
  long long value = 0;
  check(PAPI_start(set));
  for (const auto step : {PAPI_read, PAPI_read, PAPI_accum, PAPI_accum, PAPI_read}) {
    touch_pages(numbers.at(0));
    check(step(set, &value));
    seen.push_back(value);
  }
  check(PAPI_reset(set));
  for (const auto step : {PAPI_stop, PAPI_read}) {
    touch_pages(numbers.at(0));
    check(step(set, &value));
    seen.push_back(value);
  }
  print_numbers(seen);
}

void mistakes(const Numbers& /*numbers*/) {
  int set = PAPI_NULL;
  long long value = 0;
  const auto show = [](const char* what, int result) { std::printf("\"%s\": %d, ", what, result); };
  std::printf("{");
  show("before init", PAPI_create_eventset(&set));
  show("other version", PAPI_library_init(PAPI_VERSION_NUMBER(5, 0, 0, 0)));
  show("no set", PAPI_start(empty_set() + 1));
  set = empty_set();
  show("empty", PAPI_start(set));
  show("unknown", PAPI_add_named_event(set, "page-fault-s"));
  show("a group", PAPI_add_named_event(set, "OS"));
  show("no name", PAPI_add_named_event(set, nullptr));
  check(PAPI_add_named_event(set, "page-faults"));
  show("twice", PAPI_add_named_event(set, "page-faults"));
  show("stopped", PAPI_stop(set, &value));
  check(PAPI_start(set));
  show("running", PAPI_add_named_event(set, "task-clock"));
  show("no values", PAPI_read(set, nullptr));
  show("overflow", PAPI_overflow(set, PAPI_TOT_CYC, 1000, 0, nullptr));
  check(PAPI_stop(set, nullptr));
  show("not empty", PAPI_destroy_eventset(&set));
  PAPI_shutdown();
  std::printf("\"after shutdown\": %d}\n", PAPI_start(set));
}

// Thread i of four touches i + 1 times the pages.
void threads(const Numbers& numbers) {
  Counts faults(4);
  in_threads(4, [&](long i) {
    const int set = empty_set();
    check(PAPI_register_thread());
    check(PAPI_add_named_event(set, "page-faults"));
    faults.at(i) = count(set, [&] { touch_pages((i + 1) * numbers.at(0)); }).at(0);
  });
  print_numbers(faults);
}

// A child touches the pages, first without PAPI_INHERIT and then with it.
void inherits(const Numbers& numbers) {
  const int set = empty_set();
  check(PAPI_add_named_event(set, "page-faults"));
  Counts faults;
  for (const int inherit : {PAPI_INHERIT_NONE, PAPI_INHERIT_ALL}) {
    PAPI_option_t option{.inherit = {set, inherit}};
    check(PAPI_set_opt(PAPI_INHERIT, &option));
    const auto in_child = [&] {
      if (::fork() == 0) {
        touch_pages(numbers.at(0));
        ::_exit(0);
      }
      ::wait(nullptr);
    };
    faults.push_back(count(set, in_child).at(0));
  }
  print_numbers(faults);
}

// Each preset's code, whether its information says that it counts, and the result of a query.
void presets(const Numbers& /*numbers*/) {
  empty_set();
  const char* before = "{";
  for (int code = PAPI_PRESET_MASK, more = PAPI_OK; more == PAPI_OK;
       more = PAPI_enum_event(&code, PAPI_ENUM_EVENTS)) {
    PAPI_event_info_t info{};
    int named = 0;
    check(PAPI_get_event_info(code, &info));
    check(PAPI_event_name_to_code(info.symbol, &named));
    std::printf("%s\"%s\": [%d, %u, %d]", before, info.symbol, named & ~PAPI_PRESET_MASK,
                info.count, PAPI_query_event(code));
    before = ", ";
  }
  std::printf("}\n");
}

// Takes turns. Prints the instructions of two periods, and the last thousandths for each cycle.
void rates(const Numbers& numbers) {
  float seconds = 0;
  float per_cycle = 0;
  Counts instructions(3);
  for (long long& each : instructions) {
    run_loop(numbers.at(0));
    check(PAPI_ipc(&seconds, &seconds, &each, &per_cycle));
  }
  check(PAPI_rate_stop());
  instructions.push_back(static_cast<long long>(per_cycle * 1000));
  print_numbers(instructions);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario({{"work", known_work},
                       {"add", [](const Numbers&) { print_numbers(add_events(empty_set())); }},
                       {"steps", steps},
                       {"mistakes", mistakes},
                       {"threads", threads},
                       {"inherits", inherits},
                       {"presets", presets},
                       {"rates", rates}},
                      argc, argv);
}
