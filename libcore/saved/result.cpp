#include "saved/result.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <exception>

#include "base/text.h"
#include "model/wording.h"
#include "saved/fields.h"
#include "saved/input_file.h"
#include "saved/labels.h"
#include "saved/names.h"

namespace pm {

// Both formats are a sequence of objects: one that holds the values, or else a header, the values
// of intervals or runs, an ending, and the totals.
class SavedResult::Reader {
 public:
  Reader(SavedResult& result, Keep keep) : result_{result}, keep_{keep} {}

  void read(const ByteSource& source) {
    read_json_stream(source,
                     {{"values"},
                      [this](ParsedJson& item, std::string_view key) {
                        take_item({item, key});
                      },
                      [this](ParsedJson& object, bool complete) { take(object, complete); }});
    if (!first_) {
      throw JsonFault{1, "it is empty",
                      "pm-stat reports on standard error, so save a result with --json -o FILE"};
    }
    finish();
  }

 private:
  // Totals and runs are held unpacked.
  static constexpr std::size_t unpacked_limit = 5'000'000;

  // A fault waits until the schema, which may follow the values, has been checked: a wrong schema
  // explains a file of another kind best.
  void take_item(const JsonValue& item) {
    try {
      if (!early_fault_) add_record(item);
    } catch (const JsonFault&) {
      early_fault_ = std::current_exception();
    }
  }

  void take(ParsedJson& parsed, bool complete) {
    const JsonValue object{parsed};
    last_line_ = (object->empty() ? object : object.as_members().back()).line();
    cut_ = !complete;
    if (!first_) {
      if (!complete && !object["schema"]) refuse_as_cut();
      require_stat_schema(object);
      if (early_fault_) std::rethrow_exception(early_fault_);
      is_document_ = object.has("values");
      if (is_document_ && !object["values"]->is_array()) object["values"].must_be("a list");
      first_object_ = std::move(parsed);
      if (!complete && !is_document_) refuse_as_cut();
    } else if (object["schema"]) {
      object.refuse("a second result starts here", "keep each result in a file of its own");
    } else if (is_document_) {
      object.refuse("more follows the end of the document");
    } else if (!complete) {
      return;
    } else if (object.has("name")) {
      add_record(object);
    } else if (object.has("exit_code") && !ending_) {
      ending_object_ = std::move(parsed);
    } else {
      object.refuse("this is neither a value nor the one ending");
    }
  }

  [[noreturn]] void refuse_as_cut() const {
    throw JsonFault{last_line_, "it is cut off, or has no values",
                    "measure again; only a timeline can be read in part"};
  }

  // Gives an interval that does not say its length the time since the one before.
  void complete_interval(Interval& interval) {
    if (interval.end != latest_.end) latest_ = {interval.end, interval.end - latest_.end};
    if (interval.length < Duration{}) interval.length = std::max(latest_.length, Duration{});
  }

  void add_record(const JsonValue& json) {
    auto [where, record] = read_record(json);
    const Part& part = where.part;
    if (where.interval) complete_interval(*where.interval);
    is_timeline_ |= where.interval.has_value();
    const bool is_total = where.is_total();
    if (where.member && !job_) job_ = std::make_shared<Job>();
    labels_.add(json);
    if (!is_total && keep_ == Keep::totals) return;
    if (++records_ > saved_record_limit ||
        (!where.interval && !where.member && ++unpacked_ > unpacked_limit)) {
      json.refuse(fmt::format("it has over {} values, or over {} outside intervals",
                              saved_record_limit, unpacked_limit),
                  "measure fewer events or parts, or use longer intervals");
    }
    if (split_ == Dimension::none && !where.member && part.region.empty() &&
        dimension_info(part).origin == Origin::per_flag)
      split_ = part.dimension;

    if (where.member) where.run = job_->enter(*where.member);
    RecordStore& store = where.member     ? job_->store
                         : where.interval ? *result_.intervals_
                                          : *result_.others_;
    record.part = store.intern(part);
    if (const JsonValue warning = json["warning"]) {
      const std::string& text = warning.as_text();
      record.warning = store.intern(
          text, text == wording::out_of_range ? Warning::Code::out_of_range : Warning::Code::other);
    }
    const std::pair record_set{where.run.value_or(0),
                               where.interval ? where.interval->end : Duration{}};
    if (!is_total && record_set != std::exchange(current_, record_set)) copies_.clear();
    record.definition = names_.number_of(json, 0, where.interval.has_value());
    const std::size_t copy =
        (is_total ? total_copies_ : copies_)[{record.definition, record.part}]++;
    if (copy > 0) record.definition = names_.number_of(json, copy, where.interval.has_value());
    if (part.dimension == Dimension::socket) names_.note_socket(record.definition);
    if (!is_total) return store.add({.interval = where.interval, .run = where.run}, record);
    auto& totals = result_.whole_.totals.records;
    if (part.is_all()) labels_.add_total(json, totals.size());
    totals.push_back(std::move(record));
  }

  void finish_header() {
    Header& header = result_.whole_.header;
    header = read_header(first_);
    if (!job_) labels_.complete(header, first_);
    const auto interval = result_.intervals_->first_interval();
    if (!header.interval && interval) header.interval = interval->length;

    const bool grew = static_cast<bool>(first_["initial_definitions"]);
    names_.define(header, first_[grew ? "initial_definitions" : "definitions"],
                  first_[grew ? "initial_shown" : "shown"], !header.interval);
    result_.first_header_ = header;
    const JsonValue& late = is_document_ ? first_ : ending_;
    names_.define(header, late["definitions"], late["shown"], true);
    result_.positions_ = names_.positions();
    if (header.split == Dimension::none) header.split = result_.first_header_.split = split_;
  }

  void finish_job(const JsonValue& ending) {
    if (!job_ && !ending["merged"]) return;
    if (!job_) job_ = std::make_shared<Job>();
    RankCoverage& rank_coverage = job_->rank_coverage = read_rank_coverage(ending);
    if (!ending["merged"]) {
      rank_coverage.merged_ranks = job_->entries(Dimension::rank).size();
      rank_coverage.hosts = job_->entries(Dimension::host).size();
    }
    for (Record& total : result_.whole_.totals.records) {
      if (total.warning != nullptr && total.warning->text == rank_coverage.warning)
        total.warning = job_->store.intern(rank_coverage.warning, Warning::Code::incomplete_job);
    }
    job_->definitions = result_.positions_;
    result_.whole_.outcome.job = job_;
    if (is_timeline_) throw JsonFault{last_line_, "it is both a timeline and a merged result"};
  }

  void finish() {
    WholeResult& whole = result_.whole_;
    finish_header();
    const auto promised = static_cast<std::size_t>(ending_["totals"].as_whole().value_or(0));
    const bool unended = !is_document_ && (!ending_ || whole.totals.records.size() < promised);
    if ((cut_ || unended) && !whole.header.interval && !is_timeline_) refuse_as_cut();

    whole.outcome = read_outcome(is_document_ ? first_ : ending_);
    finish_job(is_document_ ? first_ : ending_);
    if ((cut_ || unended) && !std::exchange(whole.outcome.cut_off, true)) {
      whole.outcome.notes.emplace_back(
          "The saved timeline is cut off, as when pm-stat is killed or still running. What it "
          "holds is shown; its last interval may be incomplete, and its totals missing.");
    }
    for (Record& record : whole.totals.records)
      record.definition = result_.positions_[record.definition];
    labels_.add_sockets(whole.header, *result_.others_, whole.totals.records);
    result_.others_->resolve_parts(whole.totals);
    result_.others_->for_each(
        result_.positions_, [&](RecordSet&& run) { whole.outcome.runs.push_back(std::move(run)); });
  }

  SavedResult& result_;
  Keep keep_;
  SavedNames names_;
  SavedLabels labels_;
  std::shared_ptr<Job> job_;
  ParsedJson first_object_;
  // The line of JSON Lines that has the exit code.
  ParsedJson ending_object_;
  const JsonValue first_{first_object_};
  const JsonValue ending_{ending_object_};
  std::exception_ptr early_fault_;
  bool is_document_ = false;
  bool is_timeline_ = false;
  bool cut_ = false;
  std::size_t last_line_ = 1;
  std::size_t records_ = 0;
  std::size_t unpacked_ = 0;
  Dimension split_ = Dimension::none;
  Interval latest_;

  // How often each name has come for each part: in the totals, and in the current interval or run.
  using Copies = std::map<std::pair<std::size_t, std::size_t>, std::size_t>;
  Copies total_copies_;
  Copies copies_;
  std::pair<std::size_t, Duration> current_;
};

SavedResult SavedResult::read(const ByteSource& source, const std::string& name, Keep keep) {
  SavedResult result;
  try {
    Reader{result, keep}.read(source);
  } catch (const JsonFault& fault) {
    throw Error{fmt::format("cannot read {}, line {}: {}", name, fault.line(), fault.what()),
                fault.remedy().empty()
                    ? "the file is damaged, or is not from pm-stat --json or --format jsonl"
                    : fault.remedy()};
  }
  return result;
}

SavedResult SavedResult::read(const std::string& path, Keep keep) {
  InputFile file{path, "give a file that pm-stat --json -o FILE wrote"};
  return read(file.source(), file.name(), keep);
}

void SavedResult::add_note(Note note) {
  Notes& notes = whole_.outcome.notes;
  if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
}

void SavedResult::replay(Sink& sink) const {
  Header header = first_header_.interval ? first_header_ : whole_.header;
  sink.begin(header);
  intervals_->for_each(positions_, [&](RecordSet&& record_set) { sink.interval(record_set); });
  header = whole_.header;
  sink.end(whole_.totals, whole_.outcome);
}

void refuse_to_overwrite(const std::optional<std::string>& output, const std::string& input,
                         const char* flag) {
  struct stat written {};
  struct stat read {};
  if (!output || *output == "-" || ::stat(output->c_str(), &written) != 0) return;
  if ((input == "-" ? ::fstat(STDIN_FILENO, &read) : ::stat(input.c_str(), &read)) != 0) return;
  if (S_ISREG(read.st_mode) && read.st_dev == written.st_dev && read.st_ino == written.st_ino) {
    throw UsageError{fmt::format("-o would overwrite '{}', which {} reads", *output, flag),
                     "write to another file"};
  }
}

}  // namespace pm
