// Counts one piece of work from inside the program.
#include <pm/event_set.h>

#include <iostream>
#include <vector>

int main() try {
  pm::EventSet events{"page-faults,task-clock,instructions"};
  events.start();
  const std::vector<char> memory(std::size_t{64} << 20U, 'x');
  const pm::EventValues values = events.stop();

  for (std::size_t i = 0; i < values.size(); ++i) {
    std::cout << events.name(i) << ": ";
    if (values[i].available()) {
      std::cout << values[i].number() << ' ' << events.unit(i) << '\n';
    } else {
      std::cout << values[i].reason() << '\n';
    }
  }
  return memory.back() == 'x' ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
