// A range of a process's memory that holds code, and the search for the file behind it.
#pragma once

#include <map>
#include <tuple>

#include "symbols/binary.h"

namespace pm {

struct CodeMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  // As the kernel gives it: perhaps ending in " (deleted)", and no path for anonymous memory.
  std::string path;
  // The file's build id if the kernel read one, and else its inode.
  std::string build_id;
  std::uint64_t inode = 0;
  // Null for code that is in no ELF file, or in one that could not be read.
  std::shared_ptr<Binary> binary;

  // Whether the code was loaded from a file system, and not made while the program ran.
  [[nodiscard]] bool is_from_file() const;
  [[nodiscard]] std::string plain_path() const;
};

// In order of address. Empty if the process is gone, or closed to us.
std::vector<CodeMapping> read_code_mappings(pid_t process);

// Opens each file once for all the processes that map it.
class BinaryFinder {
 public:
  // Call it soon after the mapping was made: the file may be deleted, and the process may end.
  std::shared_ptr<Binary> find(pid_t process, const CodeMapping& mapping);

 private:
  // By path, build id and inode. A file closes once nothing maps it and no sample is in it.
  std::map<std::tuple<std::string, std::string, std::uint64_t>, std::weak_ptr<Binary>> known_;
  std::size_t next_sweep_ = 0;
  std::shared_ptr<Binary> vdso_;
};

}  // namespace pm
