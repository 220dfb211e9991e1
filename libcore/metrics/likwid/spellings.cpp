#include "metrics/likwid/spellings.h"

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/json_file.h"
#include "base/shipped_files.h"
#include "base/text.h"

namespace pm {
namespace {

std::uint64_t pmu_instance_number(const Pmu* pmu) {
  return parse_unsigned(pmu->name.substr(pmu->name.rfind('_') + 1)).value_or(0);
}

}  // namespace

LikwidSpellings::LikwidSpellings(Machine& machine) {
  const JsonFile* own = shipped_source("likwid/" + machine.model().name() + ".json");
  if (own == nullptr) own = shipped_source("likwid/generic.json");
  for (const JsonFile* file : with_bases(*own, "likwid/")) files_.push_back(&file->top());
}

const Json& find_likwid_spelling(const Json& owner, std::string_view name) {
  return value_at(owner, "events", plain_event_name(name));
}

const Json& LikwidSpellings::event(std::string_view name) const {
  const auto owner = std::ranges::find_if(
      files_, [&](const Json* file) { return !find_likwid_spelling(*file, name).is_null(); });
  return find_likwid_spelling(owner == files_.end() ? *files_.back() : **owner, name);
}

std::optional<LikwidBox> LikwidSpellings::box_of_counter(std::string_view counter) const {
  for (const Json* file : files_) {
    for (const auto& [box, kind] : members_at(*file, "boxes")) {
      if (!equal_ignoring_case(counter.substr(0, box.size()), box)) continue;
      const std::string rest = lowercase(counter.substr(box.size()));
      const auto letter = rest.find_first_not_of("0123456789");
      if (letter == std::string::npos) return LikwidBox{box, &kind};
      const auto number = parse_unsigned(rest.substr(0, letter));
      if (number && rest[letter] == 'c' && parse_unsigned(rest.substr(letter + 1)))
        return LikwidBox{box, &kind, number};
    }
  }
  return std::nullopt;
}

std::optional<LikwidBox> LikwidSpellings::box_of_event(std::string_view name) const {
  for (const Json* file : files_) {
    for (const auto& [box, kind] : members_at(*file, "boxes")) {
      if (!find_likwid_spelling(kind, name).is_null()) return LikwidBox{box, &kind};
    }
  }
  return std::nullopt;
}

std::vector<const Pmu*> pmus_of_box(const LikwidBox& box, Machine& machine) {
  auto all = machine.pmus_named(string_at(*box.kind, "pmu"));
  if (!box.number) return all;
  std::ranges::sort(all, {}, pmu_instance_number);

  // AMD numbers its memory controllers through all sockets, and LIKWID within each.
  std::map<CpuList, std::vector<const Pmu*>> by_socket;
  for (const Pmu* pmu : all) by_socket[pmu->cpus].push_back(pmu);
  std::vector<const Pmu*> found;
  if (by_socket.size() > 1) {
    for (const auto& [cpus, units] : by_socket) {
      if (*box.number < units.size()) found.push_back(units[*box.number]);
    }
    return found;
  }

  // Where LIKWID numbers the units otherwise than Linux, this has its number for each of Linux's.
  const Json& numbers = value_at(*box.kind, "if_linux_has", std::to_string(all.size()));
  std::ranges::copy_if(all, std::back_inserter(found), [&](const Pmu* pmu) {
    const std::uint64_t instance = pmu_instance_number(pmu);
    if (instance >= numbers.size()) return instance == *box.number;
    return numbers[instance] == *box.number;
  });
  return found;
}

}  // namespace pm
