// How --pin places a command's OpenMP threads, without confining its other threads needlessly.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/cpu_list.h"

namespace pm {

// An OpenMP runtime binds the program's first thread to the first place, libgomp even as it loads.
// Other threads and children inherit that binding, and no variable undoes it.
struct OpenMpBinding {
  // NAME=VALUE entries for the command's environment.
  std::vector<std::string> variables;
  // A sentence for the report, if threads or children may be confined to one CPU.
  std::optional<std::string> warning;
};

// Goes by what the file of `program` imports. `cpus` is not empty.
OpenMpBinding plan_pinning(const std::string& program, const CpuList& cpus);

}  // namespace pm
