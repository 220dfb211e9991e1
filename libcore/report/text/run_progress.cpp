#include "report/text/run_progress.h"

#include <unistd.h>

#include <cmath>

#include "base/text.h"
#include "os/output/output.h"

namespace pm {
namespace {

// "2:05 left", or with hours.
std::string time_left_words(double seconds) {
  const auto whole = static_cast<std::uint64_t>(std::ceil(seconds));
  return whole < 3600
             ? fmt::format("{}:{:02} left", whole / 60, whole % 60)
             : fmt::format("{}:{:02}:{:02} left", whole / 3600, whole / 60 % 60, whole % 60);
}

class RunProgressBar {
 public:
  void operator()(std::string_view stage, std::size_t done, std::size_t total) {
    const Instant now = Clock::now();
    if (done == 0) start_ = now;
    // A terminal's work would slow very short runs.
    if (done > most_drawn_singly && done < total && now - drawn_ < std::chrono::milliseconds{100})
      return;
    drawn_ = now;
    Output screen{std::nullopt, STDERR_FILENO};
    const auto size = screen.terminal();
    if (!size || size->columns <= text_width) return;
    std::string text;
    if (done < total) {
      const std::string filled(bar_width * done / total, '#');
      const double left = done == 0 ? 0
                                    : to_seconds(now - start_) * static_cast<double>(total - done) /
                                          static_cast<double>(done);
      text = fmt::format("{}{} {}/{} [{:.<{}}]", done == 0 ? "" : time_left_words(left) + "  ",
                         stage, done + 1, total, filled, bar_width);
    }
    // ESC 7 and ESC 8 save and restore the cursor.
    screen.write(fmt::format("\0337\r\033[{}C\033[K{:>{}.{}}\0338", size->columns - text_width - 1,
                             text, text.empty() ? 1 : text_width, text_width));
    screen.flush();
  }

 private:
  static constexpr std::size_t bar_width = 16;
  static constexpr std::size_t text_width = 54;
  static constexpr std::size_t most_drawn_singly = 10;

  // Of the stage.
  Instant start_;
  Instant drawn_;
};

}  // namespace

RunProgress run_progress_bar() { return RunProgressBar{}; }

}  // namespace pm
