// Samples through perf_event: the kernel copies registers and a piece of the stack into rings.
#pragma once

#include "perf_event/pmu.h"
#include "profile/sampling/recording.h"
#include "profile/sampling/sampler.h"

namespace pm {

// The Error that it throws has only the cause and the remedy.
std::unique_ptr<Sampler> make_perf_sampler(const SamplingPlan& plan, PmuCatalog& pmus,
                                           Recording& recording, Profile& profile);

}  // namespace pm
