// Rebuilds a header's definitions from a saved result, whose records may come before them.
#pragma once

#include <set>

#include "model/whole_result.h"
#include "saved/json_value.h"

namespace pm {

inline constexpr std::size_t saved_name_limit = 20'000;

// Each call throws JsonFault.
class SavedNames {
 public:
  // A provisional number for the record's name. `copy` counts earlier records of that name in the
  // same interval and part.
  std::size_t number_of(const JsonValue& record, std::size_t copy, bool in_interval);

  // The name with that number has a value for a socket.
  void note_socket(std::size_t number) { used_[number].has_sockets = true; }

  // Adds or updates these definitions, and those that only records name: first for the header
  // that intervals use, then for the last one. With no `shown` at all, everything is.
  void define(Header& header, const JsonValue& definitions, const JsonValue& shown, bool last);

  // The definition of each provisional number, once defined.
  [[nodiscard]] const std::vector<std::size_t>& positions() const { return positions_; }

 private:
  // Which fields the file gives, so that they are not inferred.
  struct Stated {
    bool is_count = false;
    bool kind = false;
    bool scope = false;

    static Stated in(const JsonValue& json);
  };
  struct Used {
    // What its first record says.
    Definition definition;
    Stated stated;
    std::size_t copy = 0;
    bool in_interval = false;
    bool has_sockets = false;
  };

  std::size_t place(Header& header, const Definition& definition, std::size_t copy);
  void adopt_ungrouped(Header& header, const Definition& said);
  void place_used(Header& header, std::size_t number);
  [[nodiscard]] std::optional<std::size_t> operand_of(const Header& header, std::size_t metric,
                                                      const std::string& name) const;
  void infer(Header& header);
  void link(Header& header, std::size_t metric) const;
  void show(Header& header, const JsonValue& shown) const;

  std::map<DefinitionKey, std::size_t, std::less<>> numbers_;
  std::vector<Used> used_;
  std::vector<std::size_t> positions_;

  std::map<DefinitionKey, std::size_t> placed_;
  // By definition.
  std::map<std::size_t, std::string> besides_;
  std::map<std::size_t, Stated> stated_;
  // Names that were given two formulas.
  std::set<std::size_t> ambiguous_;
  bool has_shown_ = false;
};

}  // namespace pm
