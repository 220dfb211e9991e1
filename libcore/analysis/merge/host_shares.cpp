#include "analysis/merge/host_shares.h"

#include <algorithm>

#include "analysis/merge/reduction.h"
#include "base/text.h"
#include "model/reading.h"

namespace pm {
namespace {

// Ranks whose times are this close count as having run equally long: starts and exits vary.
constexpr Number same_window = 0.95;

// The name of each part in a cover. The tiles of a GPU have one address and name, and its MIG
// instances one address.
std::vector<std::string> place_names(const RecordSet& record_set) {
  std::vector<std::string> names;
  std::map<std::string, int> tiles;
  for (const Part& part : record_set.parts) {
    if (!part.pci_address.empty()) {
      const std::string device = fmt::format("device {} {}", part.pci_address, part.name);
      names.push_back(fmt::format("{} {}", device, tiles[device]++));
    } else {
      names.push_back(part.id ? fmt::format("{} {}", name_of(part.dimension), *part.id) : "");
    }
  }
  return names;
}

Cover numbered_places(Dimension split, const std::vector<int>& numbers) {
  Cover cover;
  for (const int number : numbers) cover.push_back(fmt::format("{} {}", name_of(split), number));
  return cover;
}

Cover cover_of_target(const Header& header) {
  if (header.target == TargetKind::process)
    return numbered_places(Dimension::process,
                           header.pids.empty() ? std::vector{header.pid} : header.pids);
  if (header.target == TargetKind::cgroup) return {"cgroup " + header.cgroup};
  return numbered_places(Dimension::cpu, header.cpus);
}

// Scales the count of a rank that ended early, as a multiplexed count is scaled. A rate would
// otherwise divide it by the time of the longest rank.
Value over_longest_time(Value value, const Definition& definition, Number seconds, Number longest) {
  if (!value.available() || seconds <= 0 || seconds >= same_window * longest) return value;
  if (definition.kind != Definition::Kind::level) value.number *= longest / seconds;
  if (definition.is_count) value.number = nearest_integer(value.number);
  value.status = Status::estimated;
  value.coverage *= static_cast<double>(seconds / longest);
  return value;
}

// A rank that left the counting to the first one advises merging, which does not help here.
Value with_advice_for_merged(Value value) {
  if (value.available() || value.problem->code != ProblemCode::left_to_first_rank) return value;
  return unavailable(
      {"only the first rank of each host counts it, and no result of that rank has it",
       "add that rank's file, or measure with --strict, so that every rank counts it"});
}

}  // namespace

bool HostShares::Candidate::is_better_than(const Candidate& other) const {
  const bool available = whole.value.available();
  if (available != other.whole.value.available()) return available;
  if (cover->empty() != other.cover->empty()) return cover->empty() == available;
  if (cover->size() != other.cover->size()) return cover->size() > other.cover->size();
  // The first rank has the reason; the others only left the counting to it.
  return available && seconds != other.seconds ? seconds > other.seconds : rank < other.rank;
}

Cover HostShares::Candidate::places(Scope scope, const Header& header) const {
  if (scope == Scope::machine) return {};
  if (scope == Scope::socket && !header.sockets.empty())
    return numbered_places(Dimension::socket, header.sockets);
  Cover found;
  for (const PartValue& piece : pieces) {
    // A total that has a value leaves out the devices that have none.
    if (scope == Scope::device && whole.value.available() && !piece.value.available()) continue;
    if (piece.place.starts_with(scope == Scope::device ? "device" : "socket"))
      found.push_back(piece.place);
  }
  return found;
}

void HostShares::keep(const Key& key, Candidate candidate) {
  std::vector<Candidate>& candidates = candidates_[key];
  const auto same = std::ranges::find(candidates, candidate.cover, &Candidate::cover);
  if (same == candidates.end()) return candidates.push_back(std::move(candidate));
  const Number longest = std::max(same->longest, candidate.longest);
  if (candidate.is_better_than(*same)) *same = std::move(candidate);
  same->longest = longest;
}

void HostShares::add(int rank, const WholeResult& result, const SharingTable& sharing,
                     const std::vector<std::size_t>& positions) {
  const RecordSet& totals = result.totals;
  std::vector<std::string> places;
  std::map<Key, Candidate> own;
  for (const Record& record : totals.records) {
    const Part& part = totals.parts[record.part];
    const Sharing kind = sharing.of(record.definition, part);
    const bool is_whole = part.dimension == Dimension::none;
    if (!kind.shared || (!is_whole && (kind.own || !part.region.empty()))) continue;
    if (places.empty()) places = place_names(totals);
    PartValue piece{store_.intern(part), places[record.part], record.value,
                    store_.intern(record.warning)};
    Candidate& candidate = own[{is_whole ? piece.part : 0, record.definition}];
    (is_whole ? candidate.whole : candidate.pieces.emplace_back()) = std::move(piece);
  }
  const auto interned = [&](Cover cover) {
    std::ranges::sort(cover);
    return &*covers_.insert(std::move(cover)).first;
  };
  const Cover* target = own.empty() ? nullptr : interned(cover_of_target(result.header));
  for (auto& [key, candidate] : own) {
    const Scope scope = result.header.definitions[key.second].scope;
    candidate.cover =
        scope < Scope::device ? target : interned(candidate.places(scope, result.header));
    candidate.rank = rank;
    // A region's values are of its own time, which another rank's longer run does not lengthen.
    candidate.seconds = candidate.longest = key.first == 0 ? totals.number_of(0) : 0;
    keep({key.first, positions[key.second]}, std::move(candidate));
  }
}

// `candidates` are the best first.
std::vector<Value> HostShares::values_once(const std::vector<const Candidate*>& candidates,
                                           const Definition& definition, const Warning*& warning) {
  Number of_host = 0;
  for (const Candidate* candidate : candidates) {
    if (candidate->cover->empty() && definition.scope != Scope::device)
      of_host = candidate->longest;
  }
  std::vector<Value> values;
  std::set<std::string> taken;
  for (const Candidate* candidate : candidates) {
    const auto take = [&](const PartValue& piece) {
      values.push_back(over_longest_time(piece.value, definition, candidate->seconds,
                                         std::max(candidate->longest, of_host)));
      if (warning == nullptr) warning = piece.warning;
    };
    if (candidate->cover->empty()) {
      if (values.empty()) take(candidate->whole);
      break;
    }
    Cover fresh = *candidate->cover;
    std::erase_if(fresh, [&](const std::string& place) { return !taken.insert(place).second; });
    if (fresh.empty()) continue;
    if (fresh.size() == candidate->cover->size() || !candidate->whole.value.available()) {
      // Each device has the same weight in a mean.
      const std::size_t weight = definition.over_devices == Aggregate::mean ? fresh.size() : 1;
      for (std::size_t i = 0; i < weight; ++i) take(candidate->whole);
      continue;
    }
    for (const std::string& place : fresh) {
      const auto piece = std::ranges::find(candidate->pieces, place, &PartValue::place);
      if (piece == candidate->pieces.end()) {
        return {unavailable({"the CPUs that ranks of one host measured overlap in part",
                             "give the ranks the same CPUs or separate ones, or add --per cpu"})};
      }
      take(*piece);
    }
  }
  return values;
}

// Each rank may call another GPU device 0, so a host numbers them anew.
void HostShares::add_pieces(const std::vector<const Candidate*>& candidates, std::size_t definition,
                            std::map<std::string, int>& devices,
                            std::vector<Record>& records) const {
  const auto first = std::ssize(records);
  std::set<std::size_t> taken;
  for (const Candidate* candidate : candidates) {
    for (const PartValue& piece : candidate->pieces) {
      Part part = store_.part(piece.part);
      if (part.dimension == Dimension::device) part.id = devices.at(piece.place);
      if (const std::size_t number = store_.intern(part); taken.insert(number).second)
        records.push_back({definition, number, piece.value, piece.warning});
    }
  }
  // Which rank ran longest must not decide their order.
  std::ranges::stable_sort(records.begin() + first, records.end(), {},
                           [this](const Record& record) { return store_.part(record.part).id; });
}

std::vector<Record> HostShares::records(const Header& header) const {
  std::map<std::string, int> devices;
  for (const auto& entry : candidates_) {
    for (const Candidate& candidate : entry.second) {
      for (const PartValue& piece : candidate.pieces) {
        if (store_.part(piece.part).dimension == Dimension::device) devices[piece.place];
      }
    }
  }
  int number = 0;
  for (auto& entry : devices) entry.second = number++;

  std::vector<Record> records;
  for (const auto& [key, all] : candidates_) {
    const Definition& definition = header.definitions[key.second];
    std::vector<const Candidate*> candidates;
    for (const Candidate& candidate : all) candidates.push_back(&candidate);
    std::ranges::sort(candidates,
                      [](const Candidate* a, const Candidate* b) { return a->is_better_than(*b); });
    Record record{key.second, key.first};
    record.value = with_advice_for_merged(
        combined(definition, values_once(candidates, definition, record.warning)));
    records.push_back(std::move(record));
    add_pieces(candidates, key.second, devices, records);
  }
  return records;
}

}  // namespace pm
