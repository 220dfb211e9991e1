// Tells a report that an earlier run left from one that another process has just written.
#pragma once

#include <string>

struct statx;

namespace pm {

// It changes whenever the file is written. Empty if no file is there, or an empty one.
std::string stamp_of_report(const std::string& path);
std::string stamp_of_report(const struct statx& file);

// Marks the file as in use until `fd` is closed. False if another pm has marked it.
bool lock_report(int fd);
bool is_report_locked(const std::string& path);

enum class Claim { as_it_was, changed, in_use };

// Locks the file that `fd` has open as `path`, and compares it with the earlier `stamp`.
Claim claim_report(int fd, const std::string& path, const std::string& stamp);

}  // namespace pm
