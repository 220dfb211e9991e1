// A profile as folded stacks, which flame graph tools and speedscope read.
#include "base/escape.h"
#include "base/text.h"
#include "model/reading.h"
#include "report/profile/report.h"

namespace pm {

void write_profile_folded(const ProfileReport& report, Output& output) {
  const Profile& profile = report.profile;
  // A semicolon parts frames and a line feed parts stacks, so neither may be in a name.
  const auto frame_text = [](const std::string& name) {
    return replaced(printable(name), ";", ":");
  };
  Numbered<std::string> names;
  std::vector<std::uint32_t> names_of_frames;
  for (const ProfileFrame& frame : profile.frames.items()) {
    const ProfileFunction& function = profile.functions[frame.function];
    std::string name = report.view() == ProfileView::library ? function.library : function.name;
    if (report.view() == ProfileView::line && frame.line != 0)
      name += fmt::format(" {}:{}", profile.files[frame.file], frame.line);
    names_of_frames.push_back(names.add(frame_text(name)));
  }

  CallTree stacks;
  std::map<std::uint32_t, std::uint64_t> amounts;
  for (const auto& [place, sum] : profile.sampled.places) {
    std::uint32_t node = CallTree::root;
    if (report.view() > ProfileView::library)
      node =
          stacks.child(node, names.add(frame_text(name_of_place(profile, place, report.view()))));
    bool is_wanted = !report.callers;
    for (const std::uint32_t frame : profile.calls.frames_of(place.node)) {
      node = stacks.child(node, names_of_frames[frame]);
      is_wanted =
          is_wanted || profile.functions[profile.frames[frame].function].name == report.callers;
    }
    if (is_wanted) amounts[node] += sum.amount;
  }

  // Samples can stand for unequal amounts, and a count of them would then draw a false picture. So
  // a count is in samples of the mean amount, and rounding the running sum keeps the total.
  const SampleSum& all = profile.sampled.all;
  std::uint64_t amount_so_far = 0;
  std::uint64_t written = 0;
  for (const auto& [node, amount] : amounts) {
    amount_so_far += amount;
    const std::uint64_t count =
        amount == 0 ? 0 : rescale(amount_so_far, all.samples, all.amount) - written;
    if (count == 0) continue;
    written += count;
    std::vector<std::string> frames;
    for (const std::uint32_t name : stacks.frames_of(node)) frames.push_back(names[name]);
    output.write(fmt::format("{} {}\n", join(frames, ";"), count));
  }
}

}  // namespace pm
