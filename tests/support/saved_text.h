// Writes measurements into strings, and reads them from strings.
#pragma once

#include <sys/mman.h>

#include "base/text.h"
#include "os/files.h"
#include "report/stat_writers.h"
#include "saved/result.h"

namespace pm {

inline std::string written_text(Format format, const std::function<void(Sink&)>& measure) {
  const UniqueFd file{::memfd_create("report", MFD_CLOEXEC)};
  Output output{std::nullopt, file.get()};
  measure(*make_stat_writer(format, output));
  return read_file(fmt::format("/proc/self/fd/{}", file.get()), SIZE_MAX - 1).value();
}

// In small blocks, so that tokens cross them.
inline SavedResult read_saved_text(std::string_view text) {
  return SavedResult::read(
      [&text] {
        const auto block = text.substr(0, 61);
        text.remove_prefix(block.size());
        return block;
      },
      "text");
}

inline std::string converted_text(std::string_view text, Format format) {
  return written_text(format, [&](Sink& sink) { read_saved_text(text).replay(sink); });
}

}  // namespace pm
