#include "analysis/gates/baseline.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "counting/unsplit.h"
#include "model/job.h"
#include "model/names.h"
#include "model/wording.h"

namespace pm {
namespace {

// `text` continues "The baseline ".
void add_baseline_note(Notes& notes, const std::string& text) {
  notes.emplace_back(wording::baseline_note + text + ".", Note::Topic::baseline);
}

// The baseline's definition for each of the result's.
std::vector<std::optional<std::size_t>> counterparts_in(const Header& baseline, const Header& own) {
  std::map<DefinitionKey, std::size_t> exact;
  for (DefinitionKey& key : keys_of(baseline.definitions))
    exact.emplace(std::move(key), exact.size());
  std::map<std::pair<std::string, std::string>, std::size_t> in_any_case;
  for (std::size_t i = 0; i < baseline.definitions.size(); ++i) {
    const Definition& each = baseline.definitions[i];
    in_any_case.try_emplace({each.group, name_in_any_case(each.name)}, i);
  }
  std::vector<std::optional<std::size_t>> found;
  for (const DefinitionKey& key : keys_of(own.definitions)) {
    const Definition& definition = own.definitions[found.size()];
    std::optional<std::size_t> other;
    for (const std::string& name : {"proc::" + definition.name, definition.name}) {
      const auto alike = in_any_case.find({definition.group, name_in_any_case(name)});
      if (alike != in_any_case.end()) other = alike->second;
    }
    if (const auto same = exact.find(key); same != exact.end()) other = same->second;
    if (other && baseline.definitions[*other].unit != definition.unit) other.reset();
    found.push_back(other);
  }
  return found;
}

void note_other_setting(const WholeResult& baseline, const Header& own, Notes& notes) {
  const Header& other = baseline.header;
  const auto note = [&](const std::string& text) { add_baseline_note(notes, text); };
  if (other.command != own.command) {
    note(other.command.empty()
             ? "names no command"
             : "is of another command: " + join(other.command, " ").substr(0, 200));
  }
  if (other.target != own.target || other.cpus != own.cpus || other.cgroup != own.cgroup)
    note("measured another target");
  if (other.machine.cpu != own.machine.cpu && !other.machine.cpu.empty())
    note("is from another CPU: " + other.machine.cpu);
  if (baseline.outcome.exit_code != 0)
    note(fmt::format("is of a command that exited with {}", baseline.outcome.exit_code));
  if (baseline.outcome.cut_off) note("is cut off, so some or all of its totals are missing");
}

std::string ranks_in_words(const WholeResult& result) {
  if (result.header.rank && !result.header.rank->is_alone()) return "one rank of a job";
  const std::size_t ranks = result.outcome.job ? result.outcome.job->rank_coverage.merged_ranks : 1;
  return ranks == 1 ? "one process" : fmt::format("{} ranks", ranks);
}

bool change_is_within(const Record& record, double noise) {
  if (!record.baseline || !record.value.available()) return false;
  const Number change = std::abs(record.value.number - record.baseline->number);
  return change > 0 && change <= noise;
}

}  // namespace

double noise_of(const Spread* own, const Spread* other) {
  if (own != nullptr && own->stddev) return std::max(own->ci95.value_or(0), *own->stddev);
  return other != nullptr ? 2 * other->stddev.value_or(0) : 0;
}

bool change_is_noise(const Record& record) {
  return change_is_within(record, noise_of(record.spread.get(), nullptr));
}

void apply_baseline(const WholeResult& baseline, const std::string& file, WholeResult& result) {
  std::map<std::pair<PartKey, std::size_t>, const Record*> earlier;
  for (const Record& record : baseline.totals.records) {
    const Part& part = baseline.totals.parts[record.part];
    const bool transient = part.id && !dimension_info(part).same_in_every_run;
    if (!transient && record.value.available() && record.warning == nullptr)
      earlier[{key_of(part), record.definition}] = &record;
  }
  const auto counterparts = counterparts_in(baseline.header, result.header);
  std::set<std::size_t> shown{result.header.shown.begin(), result.header.shown.end()};
  shown.insert(0);
  std::set<std::string> other_levels;
  std::set<std::string> other_formulas;
  std::vector<std::string> noisy;
  for (Record& record : result.totals.records) {
    record.baseline.reset();
    const auto other = counterparts[record.definition];
    const auto found =
        other ? earlier.find({key_of(result.totals.parts[record.part]), *other}) : earlier.end();
    if (found == earlier.end()) continue;
    record.baseline = std::make_shared<const Value>(found->second->value);
    const Definition& definition = result.header.definitions[record.definition];
    if (record.value.available() &&
        definition.user_only != baseline.header.definitions[*other].user_only)
      other_levels.insert(definition.name);
    if (definition.formula != baseline.header.definitions[*other].formula)
      other_formulas.insert(definition.name);
    const Spread* const spread = found->second->spread.get();
    const double noise =
        std::hypot(noise_of(record.spread.get(), spread), noise_of(spread, record.spread.get()));
    const Part& part = result.totals.parts[record.part];
    if (part.dimension == Dimension::none && shown.contains(record.definition) &&
        change_is_within(record, noise) && !change_is_noise(record))
      noisy.push_back(definition.name + (part.region.empty() ? "" : " in " + part.region));
  }

  Notes& notes = result.outcome.notes;
  std::erase_if(notes, [](const Note& note) { return note.topic == Note::Topic::baseline; });
  note_other_setting(baseline, result.header, notes);
  if (ranks_in_words(baseline) != ranks_in_words(result)) {
    add_baseline_note(notes, fmt::format("is of {}, and this result of {}",
                                         ranks_in_words(baseline), ranks_in_words(result)));
  }
  if (const auto& job = baseline.outcome.job; job && !job->rank_coverage.warning.empty()) {
    add_baseline_note(
        notes, fmt::format("is {}, so its totals are not compared", job->rank_coverage.warning));
  }
  if (!other_levels.empty()) {
    add_baseline_note(
        notes,
        fmt::format(
            "and this result do not both include the kernel in {}: one covers user space only",
            join({other_levels.begin(), other_levels.end()}, ", ")));
  }
  if (!other_formulas.empty()) {
    add_baseline_note(notes,
                      fmt::format("has another formula for {}",
                                  join({other_formulas.begin(), other_formulas.end()}, ", ")));
  }
  if (!noisy.empty())
    add_baseline_note(
        notes, "varies too, which puts these changes within the noise: " + first_names(noisy));
  result.outcome.baseline = file;
}

}  // namespace pm
