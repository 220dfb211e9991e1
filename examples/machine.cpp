// Describes this machine, and lists the events that match a pattern.
#include <pm/listing.h>
#include <pm/topology.h>

#include <iostream>

int main(int argc, char** argv) try {
  const pm::Topology topology = pm::load_topology();
  std::cout << topology.socket_count() << " sockets, " << topology.core_count() << " cores\n";
  for (const int cpu : pm::select_cpus("S:scatter", topology))
    std::cout << "CPU " << cpu << " is on socket " << topology.thread(cpu).socket << '\n';

  const pm::ListedEvents found = pm::list_events(argc > 1 ? argv[1] : "cycles", true);
  for (const pm::ListedEvent& event : found.events)
    std::cout << event.name << ": " << (event.available ? "available" : event.reason) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
