#include "sources/perf/names/terms.h"

#include <algorithm>
#include <array>

#include "base/suggest.h"
#include "base/text.h"
#include "pm/error.h"
#include "sources/event_list.h"
#include "sources/perf/names/generic.h"

namespace pm {
namespace {

struct SysfsUnit {
  std::string_view name;
  std::string_view base;
  double factor;
};

constexpr std::array sysfs_units{
    SysfsUnit{"Joules", "J", 1},   SysfsUnit{"mJ", "J", 1e-3},    SysfsUnit{"mWatts", "W", 1e-3},
    SysfsUnit{"Bytes", "B", 1},    SysfsUnit{"KiB", "B", 0x1p10}, SysfsUnit{"MiB", "B", 0x1p20},
    SysfsUnit{"GiB", "B", 0x1p30}, SysfsUnit{"MB", "B", 1e6},     SysfsUnit{"ns", "s", 1e-9},
    SysfsUnit{"us", "s", 1e-6},    SysfsUnit{"ms", "s", 1e-3},    SysfsUnit{"C", "°C", 1},
};

std::optional<std::string> find_name(const std::vector<std::string>& names,
                                     std::string_view typed) {
  const auto found = std::ranges::find_if(
      names, [&](const std::string& name) { return equal_ignoring_case(name, typed); });
  return found == names.end() ? std::nullopt : std::optional{*found};
}

// Encodes terms for one PMU.
class TermEncoder {
 public:
  TermEncoder(const Pmu& pmu, PmuCatalog& pmus)
      : pmu_{pmu},
        pmus_{pmus},
        fields_{pmus.fields(pmu)},
        encoding_{make_encoding(pmu.type, 0, &pmu)} {}

  // Gives the first term that this PMU does not know, if any.
  const Term* apply(const std::vector<Term>& terms) {
    // Aliases first, so that the user's own terms override theirs.
    std::vector<const Term*> plain;
    for (const Term& term : terms) {
      // As in perf, ALIAS=1 and event=ALIAS name an alias too.
      const bool as_value = term.value && equal_ignoring_case(term.key, "event") &&
                            !parse_decimal_or_hex(*term.value);
      const bool as_key = term.value.value_or("1") == "1" && !find_name(fields_, term.key);
      if (!(as_value ? apply_alias(*term.value) : as_key && apply_alias(term.key)))
        plain.push_back(&term);
    }
    for (const Term* term : plain) {
      if (!apply_field(*term)) return term;
      std::erase(parameters_, lowercase(term->key));
    }
    if (!parameters_.empty()) {
      throw UsageError{fmt::format("it needs a value for {}", parameters_.front()),
                       fmt::format("add {}=NUMBER between the slashes", parameters_.front())};
    }
    return nullptr;
  }

  [[nodiscard]] const Encoding& encoding() const { return encoding_; }

  void describe(Event& event) const {
    if (!alias_) return;
    const std::string file = "events/" + *alias_;
    event.scale = parse_finite(pmus_.read(pmu_, file + ".scale").value_or("")).value_or(1);
    event.unit = pmus_.read(pmu_, file + ".unit").value_or("");
    if (const auto unit = std::ranges::find(sysfs_units, event.unit, &SysfsUnit::name);
        unit != sysfs_units.end()) {
      event.unit = unit->base;
      event.scale *= unit->factor;
    }
    if (pmus_.read(pmu_, file + ".snapshot") == "1") event.aggregate = Aggregate::mean;
  }

 private:
  bool apply_alias(const std::string& typed) {
    const auto alias = find_name(pmus_.aliases(pmu_), typed);
    if (!alias) return apply_generic(typed);
    if (alias_) {
      throw UsageError{fmt::format("it names two events, {} and {}", *alias_, *alias),
                       fmt::format("write {0}/{1}/,{0}/{2}/", pmu_.name, *alias_, *alias)};
    }
    alias_ = alias;
    for (const Term& term : parse_terms(pmus_.read(pmu_, "events/" + *alias).value_or("?"))) {
      if (term.value == "?") {
        parameters_.push_back(lowercase(term.key));
      } else if (!apply_field(term)) {
        throw UsageError{fmt::format("sysfs defines it by the unknown term {}", term.key)};
      }
    }
    return true;
  }

  // cpu_core/cycles/ and the like.
  bool apply_generic(const std::string& typed) {
    const auto event = pmu_.role == PmuRole::core && !raw_config(typed)
                           ? resolve_generic(typed, pmus_)
                           : std::nullopt;
    if (!event) return false;
    const auto& encodings = perf_detail(*event).encodings;
    const auto own = std::ranges::find(encodings, &pmu_, &Encoding::pmu);
    if (own != encodings.end()) encoding_ = *own;
    return own != encodings.end();
  }

  bool apply_field(const Term& term) {
    const std::string key = lowercase(term.key);
    std::optional<std::string> format;
    std::optional<std::uint64_t> value = term.value ? parse_decimal_or_hex(*term.value) : 1;
    if (const auto field = find_name(fields_, key)) {
      format = pmus_.read(pmu_, "format/" + *field);
    } else if (key == "config" || key == "config1" || key == "config2") {
      format = key + ":0-63";
    } else if (const auto raw = raw_config(key); raw && !term.value) {
      format = "config:0-63";
      value = raw;
    }
    // Some aliases come with a sampling period, which means nothing to a count.
    if (!format) return key == "period" || key == "freq";
    if (!value) {
      throw UsageError{fmt::format("{}={} is not a number", term.key, *term.value),
                       "give a decimal number, or a hexadecimal one after 0x"};
    }
    if (!set_format_field(encoding_.attr, *format, *value)) {
      throw UsageError{fmt::format("{:#x} does not fit {}, which is {}", *value, term.key, *format),
                       "check the value against the CPU's manual"};
    }
    return true;
  }

  const Pmu& pmu_;
  PmuCatalog& pmus_;
  std::vector<std::string> fields_;
  Encoding encoding_;
  std::optional<std::string> alias_;
  // Terms that the alias leaves for the user to give.
  std::vector<std::string> parameters_;
};

}  // namespace

std::vector<Term> parse_terms(std::string_view text) {
  std::vector<Term> terms;
  for (const auto part : split_unquoted(text, ',')) {
    if (part.empty()) continue;
    const auto equals = part.find('=');
    terms.push_back({std::string{trim(part.substr(0, equals))}});
    if (equals != std::string_view::npos) {
      terms.back().value = without_quotes(trim(part.substr(equals + 1)));
    }
  }
  return terms;
}

std::optional<std::string> take_general_terms(std::vector<Term>& terms) {
  // They concern sampling or perf's own output, and come along with copied event strings.
  constexpr std::string_view without_effect =
      "period freq branch_type time call-graph stack-size max-stack nr overwrite no-overwrite "
      "aux-output aux-action aux-sample-size metric-id percore";
  std::optional<std::string> label;
  std::erase_if(terms, [&](const Term& term) {
    const std::string key = lowercase(term.key);
    const bool is_zero = parse_decimal_or_hex(term.value.value_or("1")) == 0;
    if (key == "name") label = trim(term.value.value_or(""));
    if (key == (is_zero ? "inherit" : "no-inherit"))
      throw UsageError{"pm always counts new threads and children",
                       "--per thread shows each apart"};
    return key == "name" || key == "inherit" || key == "no-inherit" ||
           (key == "config3" && is_zero) || std::ranges::count(words(without_effect), key) > 0;
  });
  if (label == "") throw UsageError{"its name= is empty", "give a name, or leave name= out"};
  if (label && label->find_first_of("{}\"#") != std::string::npos) {
    throw UsageError{"its name= holds one of { } \" #, which formulas and results give a meaning",
                     "choose another name"};
  }
  return label;
}

bool set_format_field(perf_event_attr& attr, std::string_view format, std::uint64_t value) {
  const auto parts = split(format, ':');
  auto* config = parts[0] == "config"    ? &attr.config
                 : parts[0] == "config1" ? &attr.config1
                 : parts[0] == "config2" ? &attr.config2
                                         : nullptr;
  // Bit ranges are written as CPU lists are.
  const auto bits = parse_cpu_list(parts.back());
  if (config == nullptr || !bits) return false;
  for (const int bit : *bits) {
    if (bit > 63) return false;
    *config = (*config & ~(1ULL << bit)) | (value & 1U) << bit;
    value >>= 1U;
  }
  return value == 0;
}

Event encode_terms(const std::vector<const Pmu*>& targets, const std::vector<Term>& terms,
                   PmuCatalog& pmus) {
  Event event;
  PerfEvent detail;
  const Term* unknown = nullptr;
  for (const Pmu* pmu : targets) {
    TermEncoder encoder{*pmu, pmus};
    if (const Term* term = encoder.apply(terms)) {
      unknown = term;
      continue;
    }
    if (detail.encodings.empty()) encoder.describe(event);
    detail.encodings.push_back(encoder.encoding());
  }
  if (unknown != nullptr && detail.encodings.empty()) {
    const auto fields = pmus.fields(*targets[0]);
    auto known = pmus.aliases(*targets[0]);
    known.insert(known.end(), fields.begin(), fields.end());
    const std::string listing =
        fmt::format("its terms are {}; pm-list events --all '{}/*' lists its events",
                    fields.empty() ? "config" : join(fields, ", "), pmu_base_name(*targets[0]));
    throw UsageError{fmt::format("{} has no event or term '{}'", targets[0]->name, unknown->key),
                     did_you_mean(unknown->key, known, listing)};
  }
  event.detail = std::move(detail);
  return event;
}

std::optional<Event> resolve_alias(std::string_view name, PmuCatalog& pmus) {
  const auto has_alias = [&](const Pmu* pmu) {
    return find_name(pmus.aliases(*pmu), name).has_value();
  };
  std::vector<const Pmu*> owners;
  std::ranges::copy_if(pmus.cores(), std::back_inserter(owners), has_alias);
  if (owners.empty()) {
    std::ranges::copy_if(pmus.all(), std::back_inserter(owners), has_alias);
    // Different units give one name to different things, such as clockticks.
    for (const Pmu* pmu : owners) {
      if (pmu_base_name(*pmu) == pmu_base_name(*owners[0])) continue;
      throw UsageError{"several PMUs have an event of that name",
                       fmt::format("write {0}/{2}/ or {1}/{2}/", pmu_base_name(*owners[0]),
                                   pmu_base_name(*pmu), name)};
    }
  }
  if (owners.empty()) return std::nullopt;
  return encode_terms(owners, {Term{std::string{name}}}, pmus);
}

}  // namespace pm
