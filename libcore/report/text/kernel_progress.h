// A line on standard error that shows how far the kernels are, if that is a terminal.
#pragma once

#include <unistd.h>

#include <string>

#include "os/output/output.h"

namespace pm {

class KernelProgressLine {
 public:
  KernelProgressLine() = default;
  KernelProgressLine(const KernelProgressLine&) = delete;
  KernelProgressLine& operator=(const KernelProgressLine&) = delete;
  // Erases the line.
  ~KernelProgressLine();

  void show(double share, const std::string& activity);

 private:
  Output terminal_{std::nullopt, STDERR_FILENO};
  bool shown_ = false;
};

}  // namespace pm
