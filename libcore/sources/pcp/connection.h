// A connection to a pmcd, in types that need none of PCP's headers.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sources/pcp/units.h"

namespace pm {

struct PcpMetric {
  std::string name;
  unsigned id = 0;
  // Nothing if it has one value and no instances.
  std::optional<unsigned> instance_domain;
  bool is_number = false;
  bool is_counter = false;
  PcpUnit unit;
  // PCP's code for the type of its values.
  int type = 0;
};

struct PcpInstance {
  int id = 0;
  std::string name;
};

struct PcpValue {
  int instance = 0;
  // With the offset of its unit, but not yet the scale.
  long double number = 0;
};

// A metric in a fetch.
struct PcpValues {
  // Negative if its agent refused.
  int error = 0;
  // By ascending instance.
  std::vector<PcpValue> values;
};

// Each request throws Error if pmcd fails to answer, and so do all later ones, at once.
class PcpConnection {
 public:
  virtual ~PcpConnection() = default;

  [[nodiscard]] virtual const std::string& host() const = 0;
  [[nodiscard]] virtual bool is_lost() const = 0;
  [[nodiscard]] virtual std::string explain(int error) const = 0;

  // Nothing if no metric has just that name. Also throws Error if its agent is down.
  virtual std::optional<PcpMetric> metric(const std::string& name) = 0;
  // The metrics at or under a node of the namespace; "" is its root.
  virtual std::vector<std::string> names_under(const std::string& node) = 0;
  // By ascending id, as they were when first asked for.
  virtual const std::vector<PcpInstance>& instances(unsigned domain) = 0;
  // One line, or nothing.
  virtual std::string help(const PcpMetric& metric) = 0;

  // Later fetches give only these instances of these domains, and all of any other.
  virtual void limit_instances(const std::map<unsigned, std::vector<int>>& by_domain) = 0;
  // One request for all of them. `values` keep their memory from call to call.
  virtual void fetch(const std::vector<PcpMetric>& metrics, std::vector<PcpValues>& values) = 0;
};

// Loads libpcp, and connects to pcp_host(). Throws Error.
std::shared_ptr<PcpConnection> connect_to_pmcd();

}  // namespace pm
