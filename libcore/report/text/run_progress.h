// Shows how far a series of runs has got.
#pragma once

#include "stat/runner.h"

namespace pm {

// A bar with the time left, on standard error if that is a terminal. It is drawn between runs, at
// the right edge, and leaves the cursor to the command.
RunProgress run_progress_bar();

}  // namespace pm
