// The kernel's tracepoints, as tracefs lists them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/sysroot.h"
#include "os/unique_fd.h"
#include "sources/event.h"

namespace pm {

class Tracefs {
 public:
  // Where tracefs is not mounted, root gets a mount that is attached nowhere and ends with us.
  explicit Tracefs(const Sysroot& root);

  // Why no tracepoint can be looked up.
  [[nodiscard]] const std::optional<Problem>& problem() const { return problem_; }
  [[nodiscard]] bool mounted_privately() const { return static_cast<bool>(mount_); }

  // The "subsystem:event" names that match both patterns.
  [[nodiscard]] std::vector<std::string> find(const std::string& subsystem,
                                              const std::string& event) const;
  // Takes a name from find().
  [[nodiscard]] Event resolve(const std::string& name) const;

 private:
  UniqueFd mount_;
  std::string events_folder_;
  std::optional<Problem> problem_;
};

// Whether the tracepoint sees a thread's user-space state, and so counts in full without root.
bool fires_in_user_space(std::string_view tracepoint);

}  // namespace pm
