// Counts the context switches on each CPU for a tenth of a second.
#include <pm/per_cpu_set.h>

#include <chrono>
#include <iostream>
#include <thread>

int main() try {
  pm::PerCpuSet set{"context-switches", "N"};
  set.probe();
  set.start();
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
  set.stop();

  const std::vector<int>& cpus = set.contents().cpus;
  for (std::size_t i = 0; i < cpus.size(); ++i) {
    const pm::EventValue switches = set.event(0, i, pm::PerCpuSet::Periods::all);
    std::cout << "CPU " << cpus[i] << ": " << switches.count() << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
