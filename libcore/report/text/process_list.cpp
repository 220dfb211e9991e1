#include "report/text/process_list.h"

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"
#include "report/text/layout.h"

namespace pm {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// What follows one of these is a compiler's output, or a place to search.
bool takes_other_file(std::string_view option) {
  return std::ranges::count(std::array{"-o", "-MD", "-MMD", "-MF", "-MT", "-MQ", "-I", "-L", "-D",
                                       "-isystem", "-include", "-dumpbase", "-dumpbase-ext",
                                       "-dumpdir", "-plugin", "-dynamic-linker"},
                            option) > 0;
}

// The first of the sets whose names are all there. Else empty.
std::vector<std::size_t> cpu_time_definitions(const Header& header) {
  const std::vector<std::vector<std::string>> sets{
      {"task-clock"}, {"proc::cpu-time"}, {"cpu-clock"}, {"proc::user-time", "proc::system-time"}};
  for (const auto& names : sets) {
    std::vector<std::size_t> found;
    for (const std::string& name : names) {
      const auto definition = std::ranges::find(header.definitions, name, &Definition::name);
      if (definition != header.definitions.end() && !definition->never_available)
        found.push_back(static_cast<std::size_t>(definition - header.definitions.begin()));
    }
    if (found.size() == names.size()) return found;
  }
  return {};
}

}  // namespace

std::vector<ListedProcess> list_processes(const Header& header, const RecordSet& totals,
                                          const RecordGrid& grid, Dimension dimension) {
  const std::vector<std::size_t> of_cpu_time = cpu_time_definitions(header);
  const auto first_count = std::ranges::find_if(header.shown, [&](std::size_t index) {
    return header.definitions[index].is_drawn_as_rate() &&
           !header.definitions[index].never_available;
  });
  std::vector<ListedProcess> processes;
  for (std::size_t part = 0; part < totals.parts.size(); ++part) {
    if (totals.parts[part].dimension != dimension || !totals.parts[part].region.empty()) continue;
    const auto number = [&](std::size_t definition) -> std::optional<double> {
      const Record* record = grid[part][definition];
      if (record == nullptr || !record->value.available()) return std::nullopt;
      return static_cast<double>(record->value.number);
    };
    ListedProcess& process =
        processes.emplace_back(ListedProcess{.part = part, .lifetime_s = number(0)});
    for (const std::size_t definition : of_cpu_time) {
      if (const auto seconds = number(definition))
        process.cpu_s = process.cpu_s.value_or(0) + *seconds;
    }
    process.cost = (!of_cpu_time.empty()                ? process.cpu_s
                    : first_count != header.shown.end() ? number(*first_count)
                                                        : process.lifetime_s)
                       .value_or(0);
  }
  std::ranges::stable_sort(processes, std::greater{}, &ListedProcess::cost);
  return processes;
}

std::string program_of(std::string_view command) {
  auto all = words(command);
  // The means of several runs number their processes.
  if (all.size() > 1 && all[0].starts_with('#')) all.erase(all.begin());
  if (all.empty()) return "";
  // A kernel thread's name can hold a slash, and a title such as nginx's ends its name in a colon.
  std::string_view name = all[0].starts_with('[') ? all[0] : file_name(all[0]);
  if (name.ends_with(':')) name.remove_suffix(1);
  return std::string{name};
}

std::string short_command(std::string_view command, std::size_t width) {
  std::string text = printable(command);
  if (display_width(text) <= width) return text;
  const std::string whole = text;
  const auto all = words(whole);
  if (all.empty()) return "";
  text = whole.substr(static_cast<std::size_t>(file_name(all[0]).data() - whole.data()));
  if (display_width(text) <= width) return text;

  std::string files;
  for (std::size_t i = 1; i < all.size(); ++i) {
    const std::string_view name = file_name(all[i]);
    const bool is_option = all[i].starts_with('-') || all[i].starts_with("'-");
    if (!is_option && contains(name, ".") && !takes_other_file(all[i - 1]))
      files += " " + replaced(name, "'", "");
  }
  if (!files.empty()) text = fmt::format("{} ...{}", file_name(all[0]), files);
  if (display_width(text) <= width) return text;
  // fmt cuts by characters, of which some take two cells.
  for (std::size_t letters = width - 3; display_width(text) > width - 3; --letters)
    text = fmt::format("{:.{}}", text, letters);
  return text + "...";
}

}  // namespace pm
