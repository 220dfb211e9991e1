// Makes the MEX function's calls where there is a PMU but no Octave, and prints the answers as
// JSON.
#include <atomic>

#include "bindings/octave/session.h"
#include "work.h"

namespace {

void show(const char* key, const pm::MexCall& call) {
  static pm::MexSession session;
  static const char* separator = "{";
  std::printf("%s\"%s\": ", separator, key);
  separator = ", ";
  try {
    std::string list;
    for (const double value : session.call(call).values)
      list += (list.empty() ? "" : ", ") + std::to_string(value);
    std::printf("[%s]", list.c_str());
  } catch (const pm::Error& error) {
    std::printf("\"%s\"", error.what());
  }
}

void make_calls(const Numbers& numbers) {
  const long turns = numbers.at(0);
  // Like a BLAS thread, it is there before the counting starts.
  std::atomic<bool> may_work = false;
  std::thread worker{[&] {
    may_work.wait(false);
    run_loop(turns);
  }};
  show("num", {.function = "num", .outputs = 1});
  show("first", {.function = "ipc", .outputs = 2});
  may_work = true;
  may_work.notify_one();
  worker.join();
  show("second", {.function = "ipc", .outputs = 2});
  run_loop(turns);
  show("third", {.function = "ipc", .outputs = 2});
  show("mixed", {.function = "flops", .outputs = 2});
  show("started_too", {.function = "start", .texts = {"cycles"}});
  show("stop", {.function = "stop"});
  show("again", {.function = "ipc", .outputs = 2});
  show("last", {.function = "stop", .outputs = 1});
  show("start", {.function = "start", .texts = {"PAPI_TOT_INS", "PAPI_TOT_CYC"}});
  run_loop(turns);
  show("counts", {.function = "stop", .outputs = 2});
  std::puts("}");
}

}  // namespace

int main(int argc, char** argv) { return run_scenario({{"calls", make_calls}}, argc, argv); }
