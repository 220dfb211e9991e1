// Tells a report that an earlier run left from one that another process has just written.
#pragma once

#include <string>

struct statx;

namespace pm {

// It changes whenever the file is written. Empty if no file is there, or an empty one.
std::string stamp_of_report(const std::string& path);
std::string stamp_of_report(const struct statx& file);

// Marks the file as in use until `fd` is closed. False if another process has marked it.
bool lock_report(int fd);
bool is_report_locked(const std::string& path);

// Locks the file that `fd` has open as `path`. False if it is in use, or has had a report written
// to it since `stamp` was taken.
bool claim_report(int fd, const std::string& path, const std::string& stamp);

}  // namespace pm
