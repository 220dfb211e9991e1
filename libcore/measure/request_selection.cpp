#include "measure/request_selection.h"

#include <sys/utsname.h>

#include "measure/records.h"
#include "measure/schedule.h"
#include "metrics/selector.h"

namespace pm {

Selection select_request(const Request& request, Catalog& catalog, const Target& target) {
  Selector selector{catalog, target};
  if (request.has_default_events())
    selector.add_default_events(request.interval &&
                                *request.interval < std::chrono::milliseconds{50});
  const std::size_t defaults = selector.selection().events.size();
  for (const auto& list : request.event_lists) selector.add_events(list);
  for (const auto& group : request.groups) selector.add_groups(group);
  for (const auto& metric : request.metrics) selector.add_metric(metric);
  selector.add_default_metrics();
  Selection selection = selector.take();
  for (Event& event : std::span{selection.events}.first(defaults)) event.by_default = true;
  return schedule(selection, catalog.machine(), request.exact);
}

Header make_header(const Request& request, const Target& target, const Selection& selection,
                   Machine& machine) {
  utsname system{};
  ::uname(&system);
  Header header{.command = request.command,
                .machine = {system.nodename, machine.cpu().name, machine.cpu().microarchitecture,
                            system.release},
                .target = target.kind,
                .pid = request.pid.value_or(0),
                .cpus = target.kind == TargetKind::cpus ? target.cpus : CpuList{},
                .cgroup = target.cgroup.name,
                .split = request.split,
                .interval = request.interval};
  define(selection, header);
  return header;
}

}  // namespace pm
