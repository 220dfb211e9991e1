// A new file that takes another's place in one step, or else leaves no trace.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>

#include "os/unique_fd.h"

namespace pm {

// Until commit(), it has a hidden name beside its target, and the signals that would leave it
// there wait.
class Replacement {
 public:
  // It gets the target's owner and permissions. Without a target it gets `new_mode`, or else what
  // the umask leaves. Empty on failure, with the cause in errno.
  explicit Replacement(std::string target, std::optional<mode_t> new_mode = {});
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  explicit operator bool() const { return static_cast<bool>(file_); }
  [[nodiscard]] int fd() const { return file_.get(); }
  // False if the target's owner or permissions could not be given to it.
  [[nodiscard]] bool faithful() const { return faithful_; }

  // Gives the file, still open. Empty on failure, with the cause in errno.
  UniqueFd commit();
  // The same under a name in the target's folder, but fails with EEXIST if a file has that name.
  UniqueFd commit_as_new(const std::string& path);

 private:
  bool imitate_target(std::optional<mode_t> new_mode);
  [[nodiscard]] bool is_stored() const;
  UniqueFd rename_to(const std::string& path);

  std::string target_;
  std::string hidden_;
  UniqueFd file_;
  sigset_t held_{};
  bool faithful_ = true;
};

// Where a path leads through symbolic links, whether or not a file is there. Empty if it goes
// through a descriptor, as /dev/fd/3 does. Nothing on failure, or if what is there is no plain
// file.
std::optional<std::string> replaceable_path(std::string path);

}  // namespace pm
