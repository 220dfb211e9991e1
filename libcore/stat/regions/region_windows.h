// When each region is occupied, and where. A window is a stretch of time in which at least one
// thread of a socket, or a whole process, is inside a region. Counts go to the windows that are
// open.
#pragma once

#include "counting/tally.h"
#include "stat/regions/region_reader.h"

namespace pm {

enum class WindowKind { anywhere, socket, process };

// What was counted in a region's windows.
struct WindowSums {
  struct Openings {
    std::uint64_t count = 0;
    std::uint64_t ns = 0;
  };

  // By event.
  std::map<std::size_t, Tally> tallies;
  CounterAmounts amounts;
  // The CPU time of the processes inside, and that of the whole command meanwhile.
  std::uint64_t process_cpu_ns = 0;
  std::uint64_t command_cpu_ns = 0;
  // For how long each number of those processes' threads was seen running.
  std::map<int, Duration> running_threads;

  // By WindowKind.
  std::array<Openings, 3> windows{};
  // The time in which any thread was inside. The windows also have the waits for the monitor.
  std::uint64_t inside_ns = 0;
  // The time in which a thread may already have been on another socket.
  std::uint64_t misplaced_ns = 0;
  std::uint64_t ended_calls = 0;
  std::uint64_t ended_process_calls = 0;
  // Whether a window stayed open after its thread had died.
  bool outlasted_thread = false;

  [[nodiscard]] const Openings& of(WindowKind kind) const {
    return windows.at(static_cast<std::size_t>(kind));
  }
  WindowSums& operator+=(const WindowSums& more);
};

class RegionWindows {
 public:
  // A kind, and the number of a socket or process.
  using Place = std::pair<WindowKind, int>;
  // A thread, or a whole process. Its members are for this class to change.
  struct Visitor {
    std::optional<int> process;
    std::set<int> sockets;
    Instant located_at;
    // Paths, once for each open call.
    std::multiset<std::size_t> regions;
  };

  // These say what the windows are to be. They open and close only at commit().
  void enter(Visitor& visitor, std::size_t region);
  void leave(Visitor& visitor, std::size_t region, std::uint64_t begun_ns, std::uint64_t ended_ns);
  // For a visitor that has died.
  void abandon(Visitor& visitor);
  void move(Visitor& visitor, const std::set<int>& sockets, Instant now);
  // The places where a window is to open or close. Their counts must be added before commit().
  [[nodiscard]] std::set<Place> changing() const;
  void commit(Instant now);

  [[nodiscard]] std::set<Place> open_places() const;
  // To every region that has a window open there.
  void add(Place place, const WindowSums& increase);
  void add_to_region(std::size_t region, const WindowSums& increase);
  // Drops what the region has counted, for a marker's reset.
  void reset(std::size_t region) {
    totals_.erase(region);
    period_.erase(region);
  }

  // By region.
  [[nodiscard]] const std::map<std::size_t, WindowSums>& totals() const { return totals_; }
  // The same since the last call. Windows that are still open count up to `now`.
  std::map<std::size_t, WindowSums> end_period(Instant now);

 private:
  struct Window {
    int visitors = 0;
    std::optional<Instant> opened_at;
    // Of the calls that ended in it, by the program's clock.
    std::uint64_t first_begin_ns = UINT64_MAX;
    std::uint64_t last_end_ns = 0;
    // What earlier periods have of it.
    std::uint64_t reported_ns = 0;
  };
  using Key = std::pair<Place, std::size_t>;

  void count_visit(const Visitor& visitor, std::size_t region, int change);
  void close(const Key& key, const Window& window, Instant now);

  std::map<Key, Window> windows_;
  std::map<std::size_t, WindowSums> totals_;
  std::map<std::size_t, WindowSums> period_;
};

}  // namespace pm
