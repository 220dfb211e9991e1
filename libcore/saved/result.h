// A measurement that pm-stat saved as JSON or JSON Lines, read back.
#pragma once

#include "base/json_stream.h"
#include "model/record_store.h"
#include "model/whole_result.h"
#include "pm/error.h"

namespace pm {

inline constexpr std::size_t saved_record_limit = 30'000'000;

class SavedResult {
 public:
  enum class Keep { everything, totals };

  // Both throw Error, naming the file and the line. The path "-" is standard input.
  static SavedResult read(const std::string& path, Keep keep = Keep::everything);
  static SavedResult read(const ByteSource& source, const std::string& name,
                          Keep keep = Keep::everything);

  // Its records' warnings live as long as this object.
  [[nodiscard]] const WholeResult& whole() const { return whole_; }
  // Unless it has that note already.
  void add_note(Note note);
  // Gives the sink what the measurement gave it.
  void replay(Sink& sink) const;

 private:
  class Reader;

  SavedResult() = default;

  // As it was during the intervals.
  Header first_header_;
  WholeResult whole_;
  std::unique_ptr<RecordStore> intervals_ = std::make_unique<RecordStore>();
  std::unique_ptr<RecordStore> others_ = std::make_unique<RecordStore>();
  std::vector<std::size_t> positions_;
};

// Throws UsageError if writing to `output` would replace `input`, which `flag` names.
void refuse_to_overwrite(const std::optional<std::string>& output, const std::string& input,
                         const char* flag);

}  // namespace pm
