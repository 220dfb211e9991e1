// One run of a command under Valgrind's cachegrind, with a temporary folder for its files.
#pragma once

#include <string>
#include <vector>

#include "sources/sim/counts.h"

namespace pm {

class Cachegrind {
 public:
  // Throws Error.
  explicit Cachegrind(bool simulates_caches);
  Cachegrind(const Cachegrind&) = delete;
  Cachegrind& operator=(const Cachegrind&) = delete;
  ~Cachegrind();

  // Puts Valgrind before the command, and adds NAME=VALUE entries for its environment.
  void wrap(std::vector<std::string>& command, std::vector<std::string>& variables) const;
  // For a command that left processes running. Valgrind would end them without the folder.
  void keep_folder() { keeps_folder_ = true; }
  // Once the command has ended. Throws Error.
  [[nodiscard]] CachegrindCounts counts() const;

 private:
  bool simulates_caches_;
  bool keeps_folder_ = false;
  std::string folder_;
  // Empty if no library can be loaded from the folder.
  std::string library_;
};

}  // namespace pm
