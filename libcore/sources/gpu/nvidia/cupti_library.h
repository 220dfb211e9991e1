// Finds and calls CUPTI.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "os/shared_library.h"
#include "sources/gpu/nvidia/cupti_api.h"

namespace pm {

class Cupti {
 public:
  // Looks on the loader's path, and then in the CUDA toolkit.
  Cupti();

  template <typename Parameters>
  cupti::Status attempt(Parameters& parameters) const {
    return library_.function<cupti::Status(Parameters*)>(Parameters::function)(&parameters);
  }

  // Gives the parameters back, with their results. Throws an Error on failure.
  template <typename Parameters>
  Parameters call(Parameters parameters) const {
    check(attempt(parameters), Parameters::function,
          std::is_same_v<Parameters, cupti::SamplingEnable>);
    return parameters;
  }

  // If the call `claims_counters`, any failure may mean that another profiler has them.
  void check(cupti::Status status, const char* function, bool claims_counters = false) const;
  [[nodiscard]] std::string version() const;

 private:
  SharedLibrary library_;
};

// A chip's metrics, which CUPTI knows without a GPU or a driver.
class CuptiHost {
 public:
  CuptiHost(const Cupti& cupti, const std::string& chip, cupti::Profiler profiler,
            const std::uint8_t* availability = nullptr);
  CuptiHost(const CuptiHost&) = delete;
  CuptiHost& operator=(const CuptiHost&) = delete;
  ~CuptiHost();

  [[nodiscard]] const Cupti& cupti() const { return cupti_; }
  [[nodiscard]] void* handle() const { return handle_; }

  struct Config {
    std::vector<std::uint8_t> image;
    std::size_t passes = 0;
  };
  // Metrics cannot be taken out again, so each trial needs a new host.
  [[nodiscard]] Config configure(std::vector<const char*> names) const;

 private:
  const Cupti& cupti_;
  void* handle_;
};

}  // namespace pm
