// The process ids of -p.
#pragma once

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "pm/error.h"

namespace pm {

// In order, each once. pidof writes spaces between ids, and pgrep lines.
inline std::vector<pid_t> parse_pids(const std::vector<std::string>& lists) {
  std::vector<pid_t> pids;
  for (const std::string& list : lists) {
    const std::string spaced = replaced(list, ",", " ");
    for (const std::string_view word :
         words(spaced).empty() ? std::vector<std::string_view>{list} : words(spaced)) {
      const auto pid = parse_unsigned(word).value_or(0);
      if (pid == 0 || pid > INT_MAX) {
        throw UsageError{fmt::format("-p cannot be '{}'", word),
                         "give process ids, between commas; pgrep NAME finds them"};
      }
      if (std::ranges::count(pids, pid) == 0) pids.push_back(static_cast<pid_t>(pid));
    }
  }
  return pids;
}

}  // namespace pm
