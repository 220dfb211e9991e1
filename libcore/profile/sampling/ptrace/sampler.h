// Samples without perf_event. At each tick, /proc says which threads run and which wait. One that
// runs is stopped with ptrace for some microseconds, and one that waits is read as it is.
#pragma once

#include "profile/sampling/recording.h"
#include "profile/sampling/sampler.h"

namespace pm {

std::unique_ptr<Sampler> make_ptrace_sampler(const SamplingPlan& plan, Recording& recording,
                                             Profile& profile);

}  // namespace pm
