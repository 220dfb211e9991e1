// Prometheus's text format: samples in any order, written family by family.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "model/value.h"

namespace pm {

// Appends name="text" to a list of labels. Bytes that are not UTF-8, and control characters but
// for a line feed, become the text \xNN, so that different texts stay different.
void add_label(std::string& labels, std::string_view name, std::string_view text);

class Exposition {
 public:
  class Family {
   public:
    // Labels that were used before gain copy="2" and so on: one repeated series spoils a scrape.
    void add(std::string labels, Number value);

   private:
    friend class Exposition;
    std::string name_;
    std::string text_;
    std::map<std::string, int> uses_;
  };

  // A counter if its name ends in _total, and else a gauge. The first help stays.
  Family& family(const std::string& name, std::string_view help);

  // Gives the text of each family, sorted by name. Joining them would double the memory.
  void for_each_text(const std::function<void(std::string_view)>& take) const;

 private:
  std::map<std::string, Family> families_;
};

}  // namespace pm
