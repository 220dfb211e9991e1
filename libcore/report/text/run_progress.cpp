#include "report/text/run_progress.h"

#include <unistd.h>

#include "base/text.h"
#include "os/output/output.h"

namespace pm {

RunProgress run_progress_bar() {
  return [](std::string_view stage, std::size_t done, std::size_t total) {
    constexpr std::size_t bar_width = 16;
    constexpr std::size_t text_width = 40;
    Output screen{std::nullopt, STDERR_FILENO};
    const auto size = screen.terminal();
    if (!size || size->columns <= text_width) return;
    std::string text;
    if (done < total) {
      const std::string filled(bar_width * done / total, '#');
      text = fmt::format("{} {}/{} [{:.<{}}]", stage, done + 1, total, filled, bar_width);
    }
    // ESC 7 and ESC 8 save and restore the cursor.
    screen.write(fmt::format("\0337\r\033[{}C\033[K{:>{}}\0338", size->columns - text_width - 1,
                             text, text.empty() ? 1 : text_width));
    screen.flush();
  };
}

}  // namespace pm
