// The options of the library and of an event set.
#include <unistd.h>

#include <utility>

#include "event_set.h"

namespace pm::papi {
namespace {

int checked_domain(int domain) {
  require(domain > 0 && domain <= PAPI_DOM_ALL, PAPI_EINVAL);
  require((domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)) != 0, PAPI_ENOSUPP);
  return domain;
}

int checked_granularity(int granularity) {
  require(granularity >= PAPI_GRN_MIN && granularity <= PAPI_GRN_MAX, PAPI_EINVAL);
  require(
      granularity == PAPI_GRN_THR || granularity == PAPI_GRN_PROC || granularity == PAPI_GRN_SYS,
      PAPI_ECMP);
  return granularity;
}

template <typename Member, typename Value>
void set_option(int set, Member SetOptions::*member, Value value) {
  SetOptions options = event_set(set).options();
  options.*member = value;
  event_set(set).set_options(options);
}

void attach(int set, unsigned long pid) {
  require(pid > 0 && pid <= INT_MAX && !event_set(set).options().pid, PAPI_EINVAL);
  // pm counts the calling thread, or a whole process.
  if (std::cmp_not_equal(pid, ::gettid())) set_option(set, &SetOptions::pid, static_cast<int>(pid));
}

template <typename Info>
int give_info(Info*& to, const Info* info) {
  to = const_cast<Info*>(info);  // NOLINT(*-const-cast): PAPI's union has no const.
  return info == nullptr ? PAPI_ESYS : PAPI_OK;
}

// These come as the result of the call.
std::optional<int> plain_option(int option) {
  const auto of_machine = [](int PAPI_hw_info_t::*member) {
    const PAPI_hw_info_t* machine = PAPI_get_hardware_info();
    return machine == nullptr ? PAPI_ESYS : machine->*member;
  };
  switch (option) {
    case PAPI_DEFDOM:
      return shared<Settings>().domain;
    case PAPI_DEFGRN:
      return shared<Settings>().granularity;
    case PAPI_MAX_HWCTRS:
      return PAPI_num_hwctrs();
    case PAPI_MAX_MPX_CTRS:
      return PM_MAX_VALUES;
    case PAPI_MAX_CPUS:
      return of_machine(&PAPI_hw_info_t::totalcpus);
    case PAPI_CLOCKRATE:
      return of_machine(&PAPI_hw_info_t::cpu_max_mhz);
    default:
      return std::nullopt;
  }
}

int get_option(int option, PAPI_option_t& value) {
  switch (option) {
    case PAPI_DOMAIN:
      value.domain.domain = event_set(value.domain.eventset).options().domain;
      return PAPI_OK;
    case PAPI_GRANUL:
      value.granularity.granularity = event_set(value.granularity.eventset).options().granularity;
      return PAPI_OK;
    case PAPI_INHERIT:
      value.inherit.inherit = event_set(value.inherit.eventset).options().inherits
                                  ? PAPI_INHERIT_ALL
                                  : PAPI_INHERIT_NONE;
      return PAPI_OK;
    case PAPI_ATTACH:
      value.attach.tid = event_set(value.attach.eventset).options().pid.value_or(0);
      return value.attach.tid != 0 ? 1 : 0;
    case PAPI_DEBUG:
      value.debug = {shared<Settings>().debug_level, nullptr};
      return PAPI_OK;
    case PAPI_MULTIPLEX:
      return PAPI_get_multiplex(value.multiplex.eventset);
    case PAPI_HWINFO:
      return give_info(value.hw_info, PAPI_get_hardware_info());
    case PAPI_EXEINFO:
      return give_info(value.exe_info, PAPI_get_executable_info());
    case PAPI_SHLIBINFO:
      return give_info(value.shlib_info, PAPI_get_shared_lib_info());
    case PAPI_COMPONENTINFO:
      return give_info(value.cmp_info, PAPI_get_component_info(0));
    default:
      throw Failure{PAPI_ENOSUPP};
  }
}

void set_any_option(int option, const PAPI_option_t& value) {
  switch (option) {
    case PAPI_DEFDOM:
      shared<Settings>().domain = checked_domain(value.defdomain.domain);
      return;
    case PAPI_DEFGRN:
      shared<Settings>().granularity = checked_granularity(value.defgranularity.granularity);
      return;
    case PAPI_DOMAIN:
      return set_option(value.domain.eventset, &SetOptions::domain,
                        checked_domain(value.domain.domain));
    case PAPI_GRANUL:
      return set_option(value.granularity.eventset, &SetOptions::granularity,
                        checked_granularity(value.granularity.granularity));
    case PAPI_INHERIT:
      return set_option(value.inherit.eventset, &SetOptions::inherits,
                        value.inherit.inherit != PAPI_INHERIT_NONE);
    case PAPI_MULTIPLEX:
      return set_option(value.multiplex.eventset, &SetOptions::is_multiplexed, true);
    case PAPI_ATTACH:
      return attach(value.attach.eventset, value.attach.tid);
    case PAPI_DETACH:
      return set_option(value.attach.eventset, &SetOptions::pid, std::nullopt);
    case PAPI_CPU_ATTACH:
      return set_option(value.cpu.eventset, &SetOptions::cpu, static_cast<int>(value.cpu.cpu_num));
    case PAPI_DEBUG:
      return require(PAPI_set_debug(value.debug.level) == PAPI_OK, PAPI_EINVAL);
    default:
      throw Failure{PAPI_ENOSUPP};
  }
}

}  // namespace
}  // namespace pm::papi

using namespace pm::papi;

// NOLINTBEGIN(readability-identifier-naming)
int PAPI_get_opt(int option, PAPI_option_t* value) {
  if (option == PAPI_LIB_VERSION) return PAPI_VERSION;
  return call([&] {
    const auto plain = plain_option(option);
    return plain ? *plain : get_option(option, given(value));
  });
}
int PAPI_get_cmp_opt(int option, PAPI_option_t* value, int component) {
  return component == 0 ? PAPI_get_opt(option, value) : PAPI_ENOCMP;
}
int PAPI_set_opt(int option, PAPI_option_t* value) {
  return call([&] { set_any_option(option, given(value)); });
}

int PAPI_set_domain(int domain) {
  return call([&] { shared<Settings>().domain = checked_domain(domain); });
}
int PAPI_set_cmp_domain(int domain, int component) {
  return component == 0 ? PAPI_set_domain(domain) : PAPI_ENOCMP;
}
int PAPI_set_granularity(int granularity) {
  return call([&] { shared<Settings>().granularity = checked_granularity(granularity); });
}
int PAPI_set_cmp_granularity(int granularity, int component) {
  return component == 0 ? PAPI_set_granularity(granularity) : PAPI_ENOCMP;
}

int PAPI_attach(int set, unsigned long pid) {
  return call([&] { attach(set, pid); });
}
int PAPI_detach(int set) {
  return call([&] { set_option(set, &SetOptions::pid, std::nullopt); });
}

// The kernel multiplexes, which needs no set-up.
int PAPI_multiplex_init() { return PAPI_OK; }
int PAPI_set_multiplex(int set) {
  return call([&] { set_option(set, &SetOptions::is_multiplexed, true); });
}
int PAPI_get_multiplex(int set) {
  return call([&] { return event_set(set).options().is_multiplexed; });
}
// NOLINTEND(readability-identifier-naming)
