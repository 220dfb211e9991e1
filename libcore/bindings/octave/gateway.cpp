// The MEX function. It uses only what MATLAB's and Octave's MEX APIs share.
#include <mex.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <type_traits>

#include "session.h"

namespace {

pm::MexSession* mex_session = nullptr;

void end_mex_session() {
  delete mex_session;
  mex_session = nullptr;
}

// The interpreter leaves a MEX function by a jump when it raises an error, so what is alive then
// must have no destructor.
struct MexOutcome {
  std::array<double, PM_MAX_VALUES> values{};
  std::size_t count = 0;
  double coverage = 1;
  // Null without an error.
  const char* error_id = nullptr;
  std::array<char, 4096> message{};

  void fail(const char* id, const char* cause, const char* remedy = "") {
    error_id = id;
    std::snprintf(message.data(), message.size(), "%s%s%s", cause, *remedy == 0 ? "" : "; ",
                  remedy);
  }
};
static_assert(std::is_trivially_destructible_v<MexOutcome>);

bool is_mex_text(const mxArray* array) {
  return array != nullptr && mxIsChar(array) && mxGetM(array) == 1;
}

std::string mex_text(const mxArray* array) {
  // MATLAB's characters take up to three bytes.
  std::vector<char> text(3 * mxGetNumberOfElements(array) + 1);
  mxGetString(array, text.data(), static_cast<mwSize>(text.size()));
  return text.data();
}

void add_mex_argument(const mxArray* array, pm::MexCall& call) {
  const std::size_t size = mxGetNumberOfElements(array);
  const bool real = mxIsNumeric(array) && !mxIsComplex(array) && !mxIsSparse(array) && size > 0;
  if (is_mex_text(array)) {
    call.texts.push_back(mex_text(array));
  } else if (mxIsCell(array)) {
    for (std::size_t i = 0; i < size; ++i) {
      const mxArray* cell = mxGetCell(array, static_cast<mwIndex>(i));
      if (!is_mex_text(cell)) throw pm::UsageError{"a cell array may hold only names of events"};
      call.texts.push_back(mex_text(cell));
    }
  } else if (real && size == 1) {
    call.numbers.push_back(mxGetScalar(array));
  } else if (real && mxIsDouble(array)) {
    std::copy_n(static_cast<const double*>(mxGetData(array)), size,
                std::back_inserter(call.numbers));
  } else {
    throw pm::UsageError{"an input is not a name, a real number or a vector of doubles",
                         "see help pm"};
  }
}

void run_mex_call(int outputs, int count, const mxArray* const* inputs,
                  MexOutcome& outcome) noexcept {
  try {
    if (count < 1 || !is_mex_text(inputs[0]))
      throw pm::UsageError{"the first input must name a subfunction, such as 'start'",
                           "see help pm"};
    pm::MexCall call{.function = mex_text(inputs[0]), .outputs = static_cast<std::size_t>(outputs)};
    for (int i = 1; i < count; ++i) add_mex_argument(inputs[i], call);
    if (mex_session == nullptr) mex_session = new pm::MexSession;
    const pm::MexAnswer answer = mex_session->call(call);
    std::ranges::copy(answer.values, outcome.values.begin());
    outcome.count = answer.values.size();
    outcome.coverage = answer.coverage;
  } catch (const pm::UsageError& error) {
    outcome.fail("pm:usage", error.what(), error.remedy().c_str());
  } catch (const pm::Error& error) {
    outcome.fail("pm:unavailable", error.what(), error.remedy().c_str());
  } catch (const std::exception& error) {
    outcome.fail("pm:failure", error.what());
  } catch (...) {
    outcome.fail("pm:failure", "the interpreter could not hand over an input");
  }
}

}  // namespace

// NOLINTNEXTLINE: the MEX API fixes the name and the types.
void mexFunction(int nlhs, mxArray* plhs[], int nrhs, const mxArray* prhs[]) {
  // The code stays loaded after a clear, so no static flag could tell that this is needed again.
  mexAtExit(end_mex_session);
  MexOutcome outcome;
  run_mex_call(nlhs, nrhs, prhs, outcome);
  if (outcome.error_id != nullptr) {
    mexErrMsgIdAndTxt(outcome.error_id, "%s", outcome.message.data());
  } else if (nlhs > 1) {
    for (int i = 0; i < nlhs; ++i) plhs[i] = mxCreateDoubleScalar(outcome.values[i]);
  } else if (outcome.count > 0) {
    plhs[0] = mxCreateDoubleMatrix(1, static_cast<mwSize>(outcome.count), mxREAL);
    std::copy_n(outcome.values.begin(), outcome.count, static_cast<double*>(mxGetData(plhs[0])));
  }
  if (outcome.coverage < 1) {
    mexWarnMsgIdAndTxt("pm:estimated",
                       "the values are estimates, counted %.0f percent of the time; start fewer "
                       "events for exact ones",
                       100 * outcome.coverage);
  }
}
