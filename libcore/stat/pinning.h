// Keeps a command on chosen CPUs, with its OpenMP threads one to a CPU.
#pragma once

#include "os/cpu_list.h"

namespace pm {

// Sets the OpenMP variables that do so. They reach a program through any script that starts it.
void pin_openmp_threads(std::vector<std::string>& environment, const CpuList& cpus);

}  // namespace pm
