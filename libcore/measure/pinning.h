// Keeps a command on chosen CPUs, with its OpenMP threads one to a CPU.
#pragma once

#include "os/cpu_list.h"

namespace pm {

// Sets this process's OpenMP variables, which reach a program through any script that starts it.
void export_openmp_places(const CpuList& cpus);

}  // namespace pm
