#include "report/profile/report.h"

#include "profile/notes.h"

namespace pm {

std::vector<std::string> ProfileReport::notes() const {
  std::vector<std::string> all = profile_notes(profile);
  if (comparison) all.insert(all.end(), comparison->notes.begin(), comparison->notes.end());
  return all;
}

void write_profile(const ProfileReport& report, Format format, Output& output) {
  const std::map<Format, void (*)(const ProfileReport&, Output&)> writers{
      {Format::table, write_profile_table},   {Format::csv, write_profile_csv},
      {Format::json, write_profile_json},     {Format::html, write_profile_html},
      {Format::folded, write_profile_folded}, {Format::pprof, write_profile_pprof}};
  writers.at(format)(report, output);
  output.flush();
}

}  // namespace pm
