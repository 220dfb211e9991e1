// Takes the rank, host and socket from the labels of records, for files that state them only there.
#pragma once

#include "model/record_store.h"
#include "saved/json_value.h"

namespace pm {

class SavedLabels {
 public:
  // Takes every record.
  void add(const JsonValue& record);
  // For a total of the whole target, which is at `index` among the totals.
  void add_total(const JsonValue& record, std::size_t index);

  // Sets the rank and the host that all records agree on, where the document gives none.
  void complete(Header& header, const JsonValue& document) const;
  // A socket-wide total that is labelled with a socket is that socket's value too. Parts are the
  // store's numbers.
  void add_sockets(const Header& header, RecordStore& store, std::vector<Record>& totals) const;

 private:
  bool has_records_ = false;
  // Empty if records differ.
  std::optional<int> rank_;
  std::string host_;
  // By the index of the total.
  std::map<std::size_t, int> sockets_;
};

}  // namespace pm
