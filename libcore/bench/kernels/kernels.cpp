#include "bench/kernels/kernels.h"

#include <algorithm>

#include "base/text.h"
#include "pm/error.h"

namespace pm {

#if !defined(__x86_64__) && !defined(__aarch64__)
const Kernels& native_kernels() {
  throw Error{"pm has no kernels for this architecture", "it has them for x86-64 and arm64"};
}
#endif

const VectorSet& choose_vectors(const Kernels& kernels, const std::string& name) {
  const VectorSet* chosen = nullptr;
  std::vector<std::string> supported;
  for (const VectorSet& set : kernels.vectors) {
    if (!set.supported) continue;
    supported.push_back(set.name);
    if (name.empty() || equal_ignoring_case(name, set.name)) chosen = &set;
  }
  if (chosen == nullptr) {
    throw UsageError{fmt::format("this CPU has no vectors named '{}'", name),
                     "choose from " + join(supported, ", ")};
  }
  return *chosen;
}

const FlopKernel& peak_kernel(const Kernels& kernels, const VectorSet& set, Precision precision) {
  return *std::ranges::find_if(kernels.flops, [&](const FlopKernel& kernel) {
    return kernel.precision == precision && kernel.width == set.width && kernel.fma == set.fma;
  });
}

}  // namespace pm
