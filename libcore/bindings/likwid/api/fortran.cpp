// The procedures of likwid.f90. Fortran calls them in lower case, and passes a string's length
// last.
#include <array>
#include <string_view>

#include "likwid.h"

namespace {

// A tag as C takes it, without the blanks that Fortran pads it with. It needs no allocation.
class FortranTag {
 public:
  FortranTag(const char* text, std::size_t length) {
    const std::string_view padded{text, length};
    text_.at(
        padded.substr(0, padded.find_last_not_of(' ') + 1).copy(text_.data(), text_.size() - 1)) =
        '\0';
  }
  [[nodiscard]] const char* text() const { return text_.data(); }

 private:
  // One byte over the longest name, so that a longer one is refused and not cut short.
  std::array<char, 4098> text_;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {
void likwid_markerinit_() {}
void likwid_markerthreadinit_() {}
void likwid_markernextgroup_() {}
void likwid_markerclose_() {}

void likwid_markerregisterregion_(const char* tag, std::size_t length) {
  likwid_markerRegisterRegion(FortranTag{tag, length}.text());
}
void likwid_markerstartregion_(const char* tag, std::size_t length) {
  likwid_markerStartRegion(FortranTag{tag, length}.text());
}
void likwid_markerstopregion_(const char* tag, std::size_t length) {
  likwid_markerStopRegion(FortranTag{tag, length}.text());
}
void likwid_markerresetregion_(const char* tag, std::size_t length) {
  likwid_markerResetRegion(FortranTag{tag, length}.text());
}
void likwid_markergetregion_(const char* tag, int* nevents, double* events, double* time,
                             int* count, std::size_t length) {
  likwid_markerGetRegion(FortranTag{tag, length}.text(), nevents, events, time, count);
}

int likwid_getprocessorid_() { return likwid_getProcessorId(); }
int likwid_pinthread_(const int* cpu) { return likwid_pinThread(*cpu); }
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
