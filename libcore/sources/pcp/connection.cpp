#include "sources/pcp/connection.h"

#include "pm/error.h"

#ifdef PM_WITHOUT_PCP

std::shared_ptr<pm::PcpConnection> pm::connect_to_pmcd() {
  throw Error{"this pm was built without PCP",
              "install libpcp3-dev, and build pm again with -DPM_PCP=ON"};
}

#else

#include <fcntl.h>
#include <pcp/pmapi.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "os/clock.h"
#include "os/descriptors.h"
#include "os/library_lock.h"
#include "sources/pcp/libpcp.h"
#include "sources/pcp/settings.h"

namespace pm {
namespace {

struct PcpFunctions {
  const SharedLibrary& library = load_libpcp();
#define PM_FROM_LIBPCP(MEMBER, NAME) \
  decltype(&(NAME)) MEMBER = library.function<decltype(NAME)>(#NAME)  // NOLINT
  PM_FROM_LIBPCP(new_context, pmNewContext);
  PM_FROM_LIBPCP(destroy_context, pmDestroyContext);
  PM_FROM_LIBPCP(which_context, pmWhichContext);
  PM_FROM_LIBPCP(use_context, pmUseContext);
  PM_FROM_LIBPCP(error_text, pmErrStr_r);
  PM_FROM_LIBPCP(look_up_name, pmLookupName);
  PM_FROM_LIBPCP(look_up_description, pmLookupDesc);
  PM_FROM_LIBPCP(look_up_text, pmLookupText);
  PM_FROM_LIBPCP(traverse, pmTraversePMNS_r);
  PM_FROM_LIBPCP(get_instances, pmGetInDom);
  PM_FROM_LIBPCP(add_profile, pmAddProfile);
  PM_FROM_LIBPCP(delete_profile, pmDelProfile);
  PM_FROM_LIBPCP(fetch, pmFetch);
  PM_FROM_LIBPCP(free_result, pmFreeResult);
  PM_FROM_LIBPCP(extract_value, pmExtractValue);
#undef PM_FROM_LIBPCP
  // libpcp exports these two, but declares them in a header that is not installed.
  int (*set_connect_timeout)(double) = library.function<int(double)>("__pmSetConnectTimeout");
  int (*set_request_timeout)(double) = library.function<int(double)>("__pmSetRequestTimeout");
};

struct FreePcpMemory {
  void operator()(void* memory) const { std::free(memory); }
};
template <typename T>
using PcpMemory = std::unique_ptr<T, FreePcpMemory>;

// PCP 7 changed only the type of the time stamp, which pm does not read. So the headers of either
// version fit the library of either.
static_assert(sizeof(timeval) == sizeof(timespec));

class LibpcpConnection final : public PcpConnection {
 public:
  LibpcpConnection() {
    const PcpConnectScope scope;
    const PipeSignalBlock block;
    api_.set_connect_timeout(timeout_s_);
    api_.set_request_timeout(timeout_s_);
    const int programs_own = api_.which_context();
    const Instant begun = Clock::now();
    // libpcp does not tell its socket, which gets the lowest free number.
    socket_ = UniqueFd{::open("/", O_PATH | O_CLOEXEC)}.get();
    context_ = api_.new_context(PM_CONTEXT_HOST, host_.c_str());
    socket_identity_ = inode_identity(socket_);
    // Another thread may have taken the number for a file of its own.
    if (struct stat file{}; ::fstat(socket_, &file) != 0 || !S_ISSOCK(file.st_mode)) socket_ = -1;
    if (programs_own >= 0) api_.use_context(programs_own);
    if (context_ >= 0) return;
    block.discard_pending();
    // When pmcd's greeting is overdue, libpcp gives whatever errno happens to hold.
    if (to_seconds(Clock::now() - begun) >= timeout_s_) context_ = PM_ERR_TIMEOUT;
    throw Error{fmt::format("cannot reach pmcd at {}: {}", host_, explain(context_)),
                "start pmcd there, or name another with --pcp-host or PM_PCP_HOST"};
  }
  LibpcpConnection(const LibpcpConnection&) = delete;
  LibpcpConnection& operator=(const LibpcpConnection&) = delete;
  ~LibpcpConnection() override {
    if (has_own_socket()) api_.destroy_context(context_);
  }

  [[nodiscard]] const std::string& host() const override { return host_; }
  [[nodiscard]] bool is_lost() const override { return lost_by_ != 0 || !has_own_socket(); }
  [[nodiscard]] std::string explain(int error) const override {
    if (error == PM_ERR_TIMEOUT || error == -ETIMEDOUT)
      return fmt::format("timed out, with no answer in {} s", timeout_s_);
    if (error == -EBADF) return "the program closed the descriptor of the connection";
    std::array<char, PM_MAXERRMSGLEN> text{};
    return api_.error_text(error, text.data(), text.size());
  }

  std::optional<PcpMetric> metric(const std::string& name) override {
    if (const auto known = metrics_.find(name); known != metrics_.end()) return known->second;
    const char* text = name.c_str();
    pmID id = PM_ID_NULL;
    pmDesc about{};
    int status = request([&] { return api_.look_up_name(1, &text, &id); });
    if (status == PM_ERR_NAME || status == PM_ERR_NONLEAF || (status >= 0 && id == PM_ID_NULL))
      return std::nullopt;
    if (status >= 0) status = request([&] { return api_.look_up_description(id, &about); });
    // The root of an agent's own names has an id, but is no metric.
    if (status == PM_ERR_PMID && names_under(name) != std::vector{name}) return std::nullopt;
    if (status < 0) {
      throw Error{fmt::format("pmcd at {} cannot describe {}: {}", host_, name, explain(status)),
                  "check that its agent is installed and running"};
    }
    const auto unit = decode_pcp_units(std::bit_cast<std::uint32_t>(about.units));
    if (!unit) {
      throw Error{fmt::format("pmcd at {} gives {} in a unit that pm does not know", host_, name),
                  "pminfo -df shows the unit and the value"};
    }
    PcpMetric found{.name = name,
                    .id = id,
                    .is_number = about.type >= PM_TYPE_32 && about.type <= PM_TYPE_DOUBLE,
                    .is_counter = about.sem == PM_SEM_COUNTER,
                    .unit = *unit,
                    .type = about.type};
    if (about.indom != PM_INDOM_NULL) found.instance_domain = about.indom;
    return metrics_[name] = found;
  }

  std::vector<std::string> names_under(const std::string& node) override {
    std::vector<std::string> names;
    const auto add = [](const char* name, void* list) noexcept {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    };
    request([&] { return api_.traverse(node.c_str(), add, &names); });
    return names;
  }

  const std::vector<PcpInstance>& instances(unsigned domain) override {
    if (const auto known = instances_.find(domain); known != instances_.end()) return known->second;
    int* ids = nullptr;
    char** names = nullptr;
    const int count = request([&] { return api_.get_instances(domain, &ids, &names); });
    const PcpMemory<int> own_ids{count > 0 ? ids : nullptr};
    const PcpMemory<char*> own_names{count > 0 ? names : nullptr};
    std::vector<PcpInstance>& found = instances_[domain];
    for (int i = 0; i < count; ++i) found.push_back({ids[i], names[i]});
    std::ranges::sort(found, {}, &PcpInstance::id);
    return found;
  }

  std::string help(const PcpMetric& metric) override {
    char* text = nullptr;
    if (request([&] { return api_.look_up_text(metric.id, PM_TEXT_ONELINE, &text); }) < 0)
      return "";
    return PcpMemory<char>{text}.get();
  }

  void limit_instances(const std::map<unsigned, std::vector<int>>& by_domain) override {
    request([&] {
      api_.add_profile(PM_INDOM_NULL, 0, nullptr);
      for (auto [domain, ids] : by_domain) {
        api_.delete_profile(domain, 0, nullptr);
        api_.add_profile(domain, static_cast<int>(ids.size()), ids.data());
      }
      return 0;
    });
  }

  void fetch(const std::vector<PcpMetric>& metrics, std::vector<PcpValues>& values) override {
    ids_.clear();
    for (const PcpMetric& metric : metrics) ids_.push_back(metric.id);
    pmResult* answer = nullptr;
    const int count = static_cast<int>(ids_.size());
    const int status = request([&] { return api_.fetch(count, ids_.data(), &answer); });
    const std::unique_ptr<pmResult, void (*)(pmResult*)> result{status < 0 ? nullptr : answer,
                                                                api_.free_result};
    values.resize(metrics.size());
    for (int i = 0; i < count; ++i) {
      values[i].values.clear();
      values[i].error = std::min(status, 0);
      if (result && i < result->numpmid) take_values(*result->vset[i], metrics[i], values[i]);
    }
  }

 private:
  // The program may have closed it, and have a file of its own under that number.
  [[nodiscard]] bool has_own_socket() const { return inode_identity(socket_) == socket_identity_; }

  // Gives the status of a call that pmcd has answered.
  template <typename Call>
  int request(const Call& call) {
    if (lost_by_ == 0 && !has_own_socket()) lost_by_ = -EBADF;
    if (lost_by_ == 0) {
      const PipeSignalBlock block;
      const int current = api_.which_context();
      if (current != context_) api_.use_context(context_);
      const int status = call();
      if (current != context_ && current >= 0) api_.use_context(current);
      if (status >= 0) return status;
      // After a timeout, the late answer would be taken for that of the next request.
      constexpr std::array fatal{PM_ERR_TIMEOUT, PM_ERR_IPC, PM_ERR_EOF, PM_ERR_NOTCONN, -EPIPE,
                                 -ECONNRESET,    -ENOTCONN,  -ETIMEDOUT, -EINTR,         -EBADF};
      if (std::ranges::count(fatal, status) == 0) return status;
      block.discard_pending();
      lost_by_ = status;
    }
    throw Error{fmt::format("lost pmcd at {}: {}", host_, explain(lost_by_)),
                "check that pmcd is running; PMCD_REQUEST_TIMEOUT gives a slow one more seconds"};
  }

  void take_values(const pmValueSet& set, const PcpMetric& metric, PcpValues& taken) const {
    const int type = metric.type;
    taken.error = std::min(set.numval, 0);
    const pmValue* list = set.vlist;
    for (int i = 0; i < set.numval; ++i) {
      pmAtomValue atom;
      if (api_.extract_value(set.valfmt, list + i, type, &atom, type) < 0) continue;
      const long double number = number_of(atom, type) + metric.unit.offset;
      if (std::isfinite(number)) taken.values.push_back({list[i].inst, number});
    }
    if (taken.values.size() > 1) std::ranges::sort(taken.values, {}, &PcpValue::instance);
  }

  static long double number_of(const pmAtomValue& atom, int type) {
    if (type == PM_TYPE_32) return atom.l;
    if (type == PM_TYPE_U32) return atom.ul;
    if (type == PM_TYPE_64) return atom.ll;
    if (type == PM_TYPE_U64) return atom.ull;
    return type == PM_TYPE_FLOAT ? atom.f : atom.d;
  }

  PcpFunctions api_;
  std::string host_ = pcp_host();
  int timeout_s_ = pcp_timeout_seconds();
  int context_ = -1;
  int socket_ = -1;
  std::uint64_t socket_identity_ = 0;
  int lost_by_ = 0;
  std::map<std::string, PcpMetric> metrics_;
  std::map<unsigned, std::vector<PcpInstance>> instances_;
  std::vector<pmID> ids_;
};

}  // namespace

std::shared_ptr<PcpConnection> connect_to_pmcd() {
  const LibraryLock lock;
  return std::make_shared<LibpcpConnection>();
}

}  // namespace pm

#endif
