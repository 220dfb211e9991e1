// Keeps a command on chosen CPUs, with its OpenMP threads one to a CPU.
#pragma once

#include "os/cpu_list.h"

namespace pm {

// This process's environment with the OpenMP variables that do so. They reach a program through any
// script that starts it.
std::vector<std::string> openmp_environment(const CpuList& cpus);

}  // namespace pm
