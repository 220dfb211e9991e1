#include "topology/cpu_expression.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "topology/allowed_cpus.h"
#include "topology/cpu_expression_syntax.h"

namespace pm {
namespace {

// One from each list in turn, until all are used up.
Threads take_in_turn(const std::vector<Threads>& lists) {
  Threads result;
  for (std::size_t round = 0;; ++round) {
    const std::size_t before = result.size();
    for (const auto& list : lists) {
      if (round < list.size()) result.push_back(list[round]);
    }
    if (result.size() == before) return result;
  }
}

// The first thread of every core, then the second of every core, and so on.
Threads cores_first(const Threads& compact) { return take_in_turn(split_into_cores(compact)); }

std::string allowed_cpus_note(const Topology& topology) {
  const CpuList allowed = cpus_of(only_allowed(topology.threads));
  return "this process may use " + (allowed.empty() ? "none" : "CPUs " + format_cpu_list(allowed));
}

CpuList select_physical(const CpuTerm& term, const Topology& topology, CpuUse use) {
  for (const int cpu : term.numbers) {
    const auto thread = std::ranges::lower_bound(topology.threads, cpu, {}, &HardwareThread::cpu);
    if (thread == topology.threads.end() || thread->cpu != cpu) {
      throw cpu_term_error(term.text, fmt::format("CPU {} is offline or does not exist", cpu),
                           "the online CPUs are " + format_cpu_list(cpus_of(topology.threads)));
    }
    if (use == CpuUse::run && !thread->allowed) {
      throw cpu_term_error(term.text,
                           fmt::format("CPU {} is outside this process's cpuset or affinity", cpu),
                           allowed_cpus_note(topology) + "; N:0 is the first of those");
    }
  }
  return term.numbers;
}

std::vector<Threads> existing_domains(const CpuTerm& term, const Topology& topology) {
  auto domains = domains_of(topology, term.domain);
  if (domains.empty() && term.domain == DomainType::efficiency) {
    throw cpu_term_error(term.text, "this machine has no efficiency cores",
                         "N selects from all cores, as in N:0-3 or E:N:4");
  }
  if (term.domain_number >= domains.size()) {
    std::string known = domains.empty() ? "none" : "only " + domain_name(term.domain, 0);
    if (domains.size() > 1) {
      known = domain_name(term.domain, 0) + " to " + domain_name(term.domain, domains.size() - 1);
    }
    throw cpu_term_error(term.text, "there is no " + domain_name(term.domain, term.domain_number),
                         "this machine has " + known);
  }
  return domains;
}

Threads allowed_in_domain(const CpuTerm& term, const Topology& topology) {
  Threads threads = only_allowed(existing_domains(term, topology)[term.domain_number]);
  if (threads.empty()) {
    throw cpu_term_error(term.text,
                         fmt::format("all of {} is outside this process's cpuset or affinity",
                                     domain_name(term.domain, term.domain_number)),
                         allowed_cpus_note(topology));
  }
  return threads;
}

CpuList select_logical(const CpuTerm& term, const Topology& topology) {
  const CpuList order = cpus_of(cores_first(allowed_in_domain(term, topology)));
  CpuList cpus;
  for (const int position : term.numbers) {
    if (static_cast<std::size_t>(position) >= order.size()) {
      throw cpu_term_error(term.text,
                           fmt::format("{} has no allowed CPU at position {}",
                                       domain_name(term.domain, term.domain_number), position),
                           fmt::format("use positions 0-{}", order.size() - 1));
    }
    cpus.push_back(order[static_cast<std::size_t>(position)]);
  }
  return cpus;
}

void cut_to_count(Threads& threads, const CpuTerm& term) {
  if (term.count > threads.size()) {
    throw cpu_term_error(
        term.text, fmt::format("it asks for {} CPUs and reaches {}", *term.count, threads.size()),
        threads.empty() ? "use a smaller offset"
                        : fmt::format("use a count of 1-{}", threads.size()));
  }
  threads.resize(term.count.value_or(threads.size()));
}

CpuList select_strided(const CpuTerm& term, const Topology& topology) {
  const Threads domain = allowed_in_domain(term, topology);
  Threads chosen;
  for (std::size_t i = term.offset; i < domain.size(); ++i) {
    if ((i - term.offset) % term.stride < term.chunk) chosen.push_back(domain[i]);
  }
  cut_to_count(chosen, term);
  return cpus_of(chosen);
}

CpuList select_spread(const CpuTerm& term, const Topology& topology) {
  auto domains = existing_domains(term, topology);
  std::vector<Threads> orders;
  for (auto& domain : domains) {
    domain = only_allowed(domain);
    orders.push_back(term.form == TermForm::balanced ? domain : cores_first(domain));
  }
  Threads chosen = take_in_turn(orders);
  if (chosen.empty()) {
    throw cpu_term_error(term.text, "all of it is outside this process's cpuset or affinity",
                         allowed_cpus_note(topology));
  }
  cut_to_count(chosen, term);
  CpuList cpus = cpus_of(chosen);
  if (term.form == TermForm::scatter) return cpus;

  // The balanced forms list the same share of each domain, but one domain after another.
  const std::set<int> wanted(cpus.begin(), cpus.end());
  cpus.clear();
  for (const auto& domain : domains) {
    for (const auto& thread : domain) {
      if (wanted.contains(thread.cpu)) cpus.push_back(thread.cpu);
    }
  }
  return cpus;
}

CpuList select_term(const CpuTerm& term, const Topology& topology, CpuUse use) {
  if (term.form == TermForm::physical) return select_physical(term, topology, use);
  if (term.form == TermForm::logical) return select_logical(term, topology);
  if (term.form == TermForm::strided) return select_strided(term, topology);
  return select_spread(term, topology);
}

CpuList select_terms(const std::vector<CpuTerm>& terms, const Topology& topology, CpuUse use) {
  CpuList cpus;
  std::set<int> seen;
  for (const auto& term : terms) {
    for (const int cpu : select_term(term, topology, use)) {
      if (use != CpuUse::observe || seen.insert(cpu).second) cpus.push_back(cpu);
    }
    if (cpus.size() > cpu_limit) {
      throw cpu_term_error(term.text, fmt::format("it makes over {} CPUs", cpu_limit),
                           "list fewer");
    }
  }
  return cpus;
}

// A Topology made without hwloc, which is enough for terms that are only CPU numbers.
Topology online_cpus_only(const Sysroot& root) {
  const auto allowed = allowed_cpus(root);
  Topology topology;
  for (const int cpu : online_cpus(root)) {
    topology.threads.push_back(
        {.cpu = cpu, .allowed = !allowed || std::ranges::binary_search(*allowed, cpu)});
  }
  return topology;
}

}  // namespace

CpuList select_cpus(std::string_view expression, const Topology& topology, CpuUse use) {
  return select_terms(parse_cpu_expression(expression), topology, use);
}

CpuList select_cpus(std::string_view expression, const Sysroot& root, CpuUse use) {
  const auto terms = parse_cpu_expression(expression);
  const bool physical = std::ranges::all_of(
      terms, [](const CpuTerm& term) { return term.form == TermForm::physical; });
  return select_terms(terms, physical ? online_cpus_only(root) : load_topology(root), use);
}

}  // namespace pm
