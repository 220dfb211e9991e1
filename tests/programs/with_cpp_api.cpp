// Prints as JSON what the C++ headers for listings, topology and saved results give.
#include <pm/listing.h>
#include <pm/result.h>
#include <pm/topology.h>
#include <sched.h>

#include <iostream>
#include <nlohmann/json.hpp>

namespace {

using nlohmann::json;
using Arguments = std::vector<std::string>;

template <typename Value>
json or_null(const std::optional<Value>& value) {
  return value ? json(*value) : json{};
}

json with_availability(const pm::Availability& state, json entry) {
  entry.update(
      json{{"available", state.available}, {"reason", state.reason}, {"remedy", state.remedy}});
  return entry;
}

json events(const Arguments& arguments) {
  json list = json::array();
  for (const auto& event : pm::list_events(arguments.at(0), arguments.size() > 1).events) {
    list.push_back(with_availability(event, {{"name", event.name},
                                             {"aliases", event.aliases},
                                             {"source", event.source},
                                             {"description", event.description},
                                             {"unit", event.unit},
                                             {"user_only", event.user_only}}));
  }
  return list;
}

json groups(const Arguments& /*arguments*/) {
  json list;
  for (const auto& group : pm::list_groups()) {
    json metrics = json::array();
    for (const auto& metric : group.metrics) {
      metrics.push_back(with_availability(metric, {{"name", metric.name},
                                                   {"unit", metric.unit},
                                                   {"formula", metric.formula},
                                                   {"help", metric.help}}));
    }
    list.push_back(with_availability(group, {{"name", group.name},
                                             {"summary", group.summary},
                                             {"description", group.description},
                                             {"events", group.events},
                                             {"metrics", metrics}}));
  }
  return list;
}

json sources(const Arguments& /*arguments*/) {
  json list;
  for (const auto& source : pm::list_sources()) {
    list.push_back(with_availability(source, {{"name", source.name},
                                              {"description", source.description},
                                              {"known_events", source.known_events},
                                              {"events", source.available_events}}));
  }
  return list;
}

json topology(const Arguments& arguments) {
  const pm::Topology machine =
      arguments.empty() ? pm::load_topology() : pm::load_topology_xml(arguments[0]);
  json found{{"name", machine.cpu.name},
             {"sockets", machine.socket_count()},
             {"cores", machine.core_count()}};
  for (const pm::CpuDomain& domain : machine.domains())
    found["domains"][domain.name] = {domain.core_count, domain.cpus};
  for (const pm::Cache& cache : machine.caches)
    found["caches"].push_back({cache.name(), pm::cache_type_name(cache.type), cache.cpus});
  return found;
}

json nominal_clock(const Arguments& /*arguments*/) { return or_null(pm::nominal_clock_hz()); }

json socket_of(const Arguments& arguments) {
  return pm::load_topology().thread(std::stoi(arguments.at(0))).socket;
}

json cpus(const Arguments& arguments) {
  return {{"observe", pm::select_cpus(arguments.at(0))},
          {"run", pm::select_cpus(arguments.at(0), pm::load_topology(), pm::CpuUse::run)}};
}

// Pins to each expression in turn, and gives the CPUs that it then ran on.
json pin(const Arguments& arguments) {
  json ran_on;
  for (const std::string& expression : arguments) {
    pm::pin_thread(expression);
    ran_on.push_back(::sched_getcpu());
  }
  return ran_on;
}

json json_of(const pm::ResultFields& fields) {
  json object = json::object();
  for (const auto& field : fields)
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  return object;
}

json json_of(const pm::ResultRecord& record) {
  const pm::ResultField& value = record.fields.at("value");
  return {{"name", record.name},
          {"group", record.group},
          {"coordinates", json_of(record.coordinates)},
          {"status", record.status},
          {"number", or_null(record.number)},
          {"unit", record.unit},
          {"coverage", record.coverage},
          {"reason", record.reason},
          {"fields", json_of(record.fields)},
          {"is_int64", std::holds_alternative<std::int64_t>(value)}};
}

json json_of(const pm::Result& result) {
  json found{{"command", result.command},
             {"exit_code", or_null(result.exit_code)},
             {"machine", json_of(result.machine)},
             {"rank", or_null(result.rank)},
             {"interval_s", or_null(result.interval_s)},
             {"runs", result.runs},
             {"complete", result.complete},
             {"notes", result.notes},
             {"totals", json::array()}};
  for (const pm::ResultRecord& record : result.totals()) found["totals"].push_back(json_of(record));
  result.for_each_record(
      [&](const pm::ResultRecord& record) { found["records"].push_back(json_of(record)); });
  return found;
}

json load(const Arguments& arguments) { return json_of(pm::Result::load(arguments.at(0))); }
json merge(const Arguments& arguments) { return json_of(pm::Result::merge(arguments)); }
json total(const Arguments& arguments) {
  return json_of(pm::Result::load(arguments.at(0)).total(arguments.at(1)));
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): any other exception is to fail the test.
int main(int argc, char** argv) try {
  const std::map<std::string, json (*)(const Arguments&)> calls{
      {"events", events},       {"groups", groups},
      {"sources", sources},     {"topology", topology},
      {"socket_of", socket_of}, {"cpus", cpus},
      {"clock", nominal_clock}, {"pin", pin},
      {"load", load},           {"merge", merge},
      {"total", total}};
  if (argc < 2) return 1;
  std::cout << calls.at(argv[1])(Arguments(argv + 2, argv + argc));
  return 0;
} catch (const pm::Error& error) {
  std::cerr << error.what() << "; " << error.remedy();
  return dynamic_cast<const pm::UsageError*>(&error) != nullptr ? 2 : 3;
}
