#include "report/text/kernel_progress.h"

#include <cstdio>

#include "base/text.h"

namespace pm {

KernelProgressLine::~KernelProgressLine() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

void KernelProgressLine::show(double share, const std::string& activity) {
  const auto size = terminal_.terminal();
  if (!size) return;
  constexpr std::size_t width = 24;
  const std::string bar(static_cast<std::size_t>(share * width), '#');
  const std::string line = fmt::format(" [{:{}}] {:3.0f} %  {}", bar, width, 100 * share, activity);
  // A line that wrapped could not be erased.
  terminal_.write("\r" + line.substr(0, size->columns - 1) + "\x1b[K");
  terminal_.flush();
  shown_ = true;
}

}  // namespace pm
