#include "saved/labels.h"

#include <set>

#include "saved/fields.h"

namespace pm {

void SavedLabels::add(const JsonValue& record) {
  if (!std::exchange(has_records_, true)) {
    rank_ = record["rank"].as_whole();
    host_ = record["host"].as_text();
  }
  if (rank_ && record["rank"].as_whole() != rank_) rank_.reset();
  if (!host_.empty() && record["host"].as_text() != host_) host_.clear();
}

void SavedLabels::add_total(const JsonValue& record, std::size_t index) {
  if (const auto socket = record["socket"].as_whole()) sockets_[index] = *socket;
}

void SavedLabels::complete(Header& header, const JsonValue& document) const {
  const bool takes_rank = !header.rank && rank_;
  if (!host_.empty() && (takes_rank || header.machine.host.empty())) header.machine.host = host_;
  if (takes_rank) header.rank = read_rank(document, *rank_);
}

void SavedLabels::add_sockets(const Header& header, RecordStore& store,
                              std::vector<Record>& totals) const {
  if (sockets_.empty()) return;
  std::set<std::size_t> split;
  for (const Record& record : totals) {
    if (store.part(record.part).dimension == Dimension::socket) split.insert(record.definition);
  }
  for (const auto& [index, socket] : sockets_) {
    Record record = totals[index];
    if (header.definitions[record.definition].scope != Scope::socket ||
        split.contains(record.definition))
      continue;
    record.part = store.intern(Part{Dimension::socket, socket});
    totals.push_back(std::move(record));
  }
}

}  // namespace pm
