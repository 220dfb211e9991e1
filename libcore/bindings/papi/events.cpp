// Events' codes, names and descriptions, and the one component that has them all.
#include <sys/utsname.h>

#include <cstring>
#include <map>
#include <sstream>

#include "event_set.h"
#include "pm/event_set.h"
#include "pm/listing.h"

namespace pm::papi {
namespace {

// In the order of their codes.
constexpr const char* preset_words =
    "L1_DCM L1_ICM L2_DCM L2_ICM L3_DCM L3_ICM L1_TCM L2_TCM L3_TCM CA_SNP CA_SHR CA_CLN CA_INV "
    "CA_ITV L3_LDM L3_STM BRU_IDL FXU_IDL FPU_IDL LSU_IDL TLB_DM TLB_IM TLB_TL L1_LDM L1_STM "
    "L2_LDM L2_STM BTAC_M PRF_DM L3_DCH TLB_SD CSR_FAL CSR_SUC CSR_TOT MEM_SCY MEM_RCY MEM_WCY "
    "STL_ICY FUL_ICY STL_CCY FUL_CCY HW_INT BR_UCN BR_CN BR_TKN BR_NTK BR_MSP BR_PRC FMA_INS "
    "TOT_IIS TOT_INS INT_INS FP_INS LD_INS SR_INS BR_INS VEC_INS RES_STL FP_STAL TOT_CYC "
    "LST_INS SYC_INS L1_DCH L2_DCH L1_DCA L2_DCA L3_DCA L1_DCR L2_DCR L3_DCR L1_DCW L2_DCW "
    "L3_DCW L1_ICH L2_ICH L3_ICH L1_ICA L2_ICA L3_ICA L1_ICR L2_ICR L3_ICR L1_ICW L2_ICW L3_ICW "
    "L1_TCH L2_TCH L3_TCH L1_TCA L2_TCA L3_TCA L1_TCR L2_TCR L3_TCR L1_TCW L2_TCW L3_TCW "
    "FML_INS FAD_INS FDV_INS FSQ_INS FNV_INS FP_OPS SP_OPS DP_OPS VEC_SP VEC_DP REF_CYC ";

struct Presets {
  Presets() {
    std::istringstream words{preset_words};
    for (std::string word; words >> word;) names.push_back("PAPI_" + word);
  }
  std::vector<std::string> names;
};

// A native event gets its code when it is first named or listed.
struct NativeEvents {
  std::vector<std::string> names;
  std::map<std::string, int> codes;
  // Those that count here. Empty until they are asked for.
  std::vector<int> listed;

  int add(const std::string& name) {
    const auto [entry, added] =
        codes.try_emplace(name, PAPI_NATIVE_MASK | static_cast<int>(names.size()));
    if (added) names.push_back(name);
    return entry->second;
  }
};

// Listing opens every event, so it is done once.
struct Descriptions {
  std::map<std::string, ListedEvent> by_name;

  std::vector<std::string> learn(const char* pattern, bool all) {
    std::vector<std::string> names;
    for (ListedEvent& event : list_events(pattern, all).events) {
      names.push_back(event.name);
      for (const std::string& alias : event.aliases) by_name.try_emplace(alias, event);
      by_name.try_emplace(names.back(), std::move(event));
    }
    return names;
  }
};

const std::vector<int>& listed_native_events() {
  const auto lock = lock_library();
  auto& natives = shared<NativeEvents>();
  if (!natives.listed.empty()) return natives.listed;
  for (const std::string& name : shared<Descriptions>().learn("", false)) {
    // A level is no count, and there are thousands of tracepoints.
    const bool is_tracepoint =
        name.find(':') != std::string::npos && name.find("::") == std::string::npos;
    if (!name.starts_with("PAPI_") && !is_tracepoint &&
        shared<Descriptions>().by_name[name].source == "perf")
      natives.listed.push_back(natives.add(name));
  }
  return natives.listed;
}

// Empty if it can be counted.
std::string why_absent(int code) {
  try {
    PapiSet{}.add(code);
    return {};
  } catch (const Failure& failure) {
    return failure.cause.empty() ? PAPI_strerror(failure.result) : failure.cause;
  }
}

int next_preset(int code, int how) {
  if (how == PAPI_ENUM_FIRST) return PAPI_PRESET_MASK;
  require(how == PAPI_ENUM_EVENTS || how == PAPI_PRESET_ENUM_AVAIL, PAPI_ENOSUPP);
  while (++code < PAPI_END) {
    if (how == PAPI_ENUM_EVENTS || why_absent(code).empty()) return code;
  }
  throw Failure{PAPI_ENOEVNT};
}

int next_native_event(int code, int how) {
  const std::vector<int>& listed = listed_native_events();
  auto next = how == PAPI_ENUM_FIRST ? listed.begin() : std::ranges::find(listed, code);
  if (how == PAPI_ENUM_EVENTS && next != listed.end()) ++next;
  require(next != listed.end() && (how == PAPI_ENUM_FIRST || how == PAPI_ENUM_EVENTS),
          PAPI_ENOEVNT);
  return *next;
}

PAPI_component_info_t describe_component() {
  PAPI_component_info_t info{};
  utsname system{};
  ::uname(&system);
  copy_text("perf_event", info.name);
  copy_text("perf", info.short_name);
  copy_text("All events of pm", info.description);
  copy_text(pm_version(), info.version);
  copy_text(static_cast<const char*>(system.release), info.kernel_version);
  info.num_cntrs = hardware_counters();
  info.num_mpx_cntrs = PM_MAX_VALUES;
  for (int code = PAPI_PRESET_MASK; code < PAPI_END && info.num_cntrs > 0; ++code)
    info.num_preset_events += why_absent(code).empty() ? 1 : 0;
  info.num_native_events = static_cast<int>(listed_native_events().size());
  info.available_domains = PAPI_DOM_USER | PAPI_DOM_KERNEL;
  info.available_granularities = PAPI_GRN_THR | PAPI_GRN_PROC | PAPI_GRN_SYS;
  info.initialized = info.kernel_multiplex = info.fast_real_timer = info.attach = info.cpu =
      info.inherit = 1;
  // pm needs no ptrace, but PAPI asks for it on Linux, and programs only work that way round.
  info.attach_must_ptrace = 1;
  return info;
}

}  // namespace

int code_of(const std::string& name) {
  const auto& presets = shared<Presets>().names;
  const auto preset = std::ranges::find_if(presets, [&](const std::string& each) {
    return ::strcasecmp(each.c_str(), name.c_str()) == 0;
  });
  if (preset != presets.end()) return PAPI_PRESET_MASK | static_cast<int>(preset - presets.begin());
  // PAPI lets a name begin with its component's.
  const std::string own =
      name.starts_with("perf_event:::") ? name.substr(name.find(":::") + 3) : name;
  const auto lock = lock_library();
  auto& natives = shared<NativeEvents>();
  try {
    require(natives.codes.contains(own) || pm::EventSet{own}.size() == 1, PAPI_ENOEVNT);
  } catch (const UsageError& error) {
    throw Failure{PAPI_ENOEVNT, std::string{error.what()} + "; " + error.remedy()};
  }
  return natives.add(own);
}

std::string name_of(int code) {
  const auto lock = lock_library();
  const auto& names = IS_PRESET(code) ? shared<Presets>().names : shared<NativeEvents>().names;
  const auto index = static_cast<std::size_t>(code & ~(PAPI_PRESET_MASK | PAPI_NATIVE_MASK));
  require((IS_PRESET(code) || IS_NATIVE(code)) && index < names.size(), PAPI_ENOEVNT);
  return names[index];
}

}  // namespace pm::papi

using namespace pm::papi;

// NOLINTBEGIN(readability-identifier-naming)
int PAPI_event_name_to_code(const char* name, int* code) {
  return call([&] { given(code) = code_of(&given(name)); });
}
int PAPI_event_code_to_name(int code, char* name) {
  return call([&] { copy_text(name_of(code), &given(name), PAPI_MAX_STR_LEN); });
}
int PAPI_query_event(int code) {
  return call([&] { PapiSet{}.add(code); });
}
int PAPI_query_named_event(const char* name) {
  return call([&] { PapiSet{}.add(code_of(&given(name))); });
}

int PAPI_get_event_info(int code, PAPI_event_info_t* info) {
  return call([&] {
    const std::string name = name_of(code);
    const auto lock = lock_library();
    auto& descriptions = shared<Descriptions>();
    if (!descriptions.by_name.contains(name))
      descriptions.learn(IS_PRESET(code) ? "PAPI_*" : name.c_str(), true);
    const pm::ListedEvent& event = descriptions.by_name[name];
    const std::string reason = why_absent(code);
    given(info) = {.event_code = static_cast<unsigned>(code)};
    copy_text(name, info->symbol);
    for (const auto& term : event.computed_from.empty() ? std::vector{name} : event.computed_from) {
      if (reason.empty() && info->count < std::size(info->name))
        copy_text(term, info->name[info->count++]);
    }
    copy_text(event.description, info->long_descr);
    copy_text(event.description, info->short_descr);
    copy_text(event.unit == "s" ? "ns" : event.unit, info->units);
    copy_text(info->count > 1 ? "DERIVED_INFIX" : "NOT_DERIVED", info->derived);
    copy_text(reason, info->note);
  });
}

int PAPI_enum_event(int* code, int how) {
  return call([&] {
    *code = IS_PRESET(given(code)) ? next_preset(*code, how) : next_native_event(*code, how);
  });
}
int PAPI_enum_cmp_event(int* code, int how, int component) {
  return component == 0 ? PAPI_enum_event(code, how) : PAPI_ENOCMP;
}

int PAPI_num_components() { return 1; }

const PAPI_component_info_t* PAPI_get_component_info(int component) {
  PAPI_component_info_t* info = nullptr;
  call([&] {
    require(component == 0, PAPI_ENOCMP);
    const auto lock = lock_library();
    info = &shared<PAPI_component_info_t>();
    if (info->initialized == 0) *info = describe_component();
    const Settings& settings = shared<Settings>();
    info->default_domain = settings.domain;
    info->default_granularity = settings.granularity;
    info->disabled = settings.is_disabled ? PAPI_ECMP_DISABLED : 0;
    copy_text(settings.is_disabled ? "The program disabled it" : "", info->disabled_reason);
  });
  return info;
}

int PAPI_get_component_index(const char* name) {
  return name != nullptr && (std::strcmp(name, "perf_event") == 0 || std::strcmp(name, "perf") == 0)
             ? 0
             : PAPI_ENOCMP;
}
int PAPI_get_event_component(int code) {
  return call([&] { name_of(code); });
}
int PAPI_get_eventset_component(int set) {
  return call([&] { event_set(set); });
}
int PAPI_assign_eventset_component(int set, int component) {
  return component == 0 ? PAPI_get_eventset_component(set) : PAPI_ENOCMP;
}

int PAPI_disable_component(int component) {
  if (PAPI_is_initialized() != PAPI_NOT_INITED) return PAPI_ENOINIT;
  if (component != 0) return PAPI_ENOCMP;
  shared<Settings>().is_disabled = true;
  return PAPI_OK;
}
int PAPI_disable_component_by_name(const char* name) {
  return PAPI_disable_component(PAPI_get_component_index(name));
}

int PAPI_num_hwctrs() { return call(pm::hardware_counters); }
int PAPI_num_cmp_hwctrs(int component) { return component == 0 ? PAPI_num_hwctrs() : PAPI_ENOCMP; }
// NOLINTEND(readability-identifier-naming)
