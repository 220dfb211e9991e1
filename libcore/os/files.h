// Reads small files and folders. On failure errno holds the cause.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace pm {

inline constexpr std::size_t default_file_limit_bytes = std::size_t{16} << 20;

// Fails with EFBIG past the limit.
std::optional<std::string> read_file(const std::string& path,
                                     std::size_t limit_bytes = default_file_limit_bytes);

enum class Entries { all, folders };

// Sorted, without "." and "..". Empty if it cannot be read to its end; else errno is zero.
std::vector<std::string> list_folder(const std::string& path, Entries wanted = Entries::all);

bool path_exists(const std::string& path);

// Call after one of these gave nothing. Throws Error if the cause says nothing about the file, as
// when descriptors or memory ran out: taking that for its absence would give false answers.
void require_true_absence(const std::string& path);

}  // namespace pm
