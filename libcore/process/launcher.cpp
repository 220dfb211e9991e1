#include "process/launcher.h"

#include <sys/utsname.h>

#include <chrono>
#include <climits>

#include "base/text.h"
#include "os/environment.h"

namespace pm {
namespace {

std::optional<int> launcher_number(const char* variable) {
  const auto number = parse_unsigned(environment_text(variable));
  return number && *number < INT_MAX ? std::optional{static_cast<int>(*number)} : std::nullopt;
}

std::string first_variable_set(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const std::string text = environment_text(variable); !trim(text).empty())
      return std::string{trim(text)};
  }
  return {};
}

std::optional<RankLaunch> launch_from(const char* rank, const char* count, const char* local_rank) {
  const auto number = launcher_number(rank);
  if (!number) return std::nullopt;
  RankLaunch launch{.rank = {*number, launcher_number(count)},
                    .local_rank = launcher_number(local_rank)};
  if (launch.rank.count <= *number) launch.rank.count.reset();
  return launch;
}

// sbatch gives its script a SLURM_PROCID of 0 and the job's SLURM_NTASKS, but no step, and
// sets ENVIRONMENT. The step of salloc's shell has a number near 2^32.
std::optional<RankLaunch> slurm_launch() {
  const bool counts_step = launcher_number("SLURM_STEP_NUM_TASKS").has_value();
  auto launch = launch_from("SLURM_PROCID", counts_step ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS",
                            "SLURM_LOCALID");
  if (!launch) return std::nullopt;
  const std::string step = first_variable_set({"SLURM_STEP_ID", "SLURM_STEPID"});
  const bool is_task = !step.empty() ? parse_unsigned(step).value_or(INT_MAX) < INT_MAX
                                     : counts_step || launch->rank.number > 0 ||
                                           environment_text("ENVIRONMENT") != "BATCH";
  if (!is_task) return std::nullopt;
  launch->rank.step = step;
  launch->host = first_variable_set({"SLURMD_NODENAME"});
  launch->on_one_host = launcher_number("SLURM_STEP_NUM_NODES") == 1;
  return launch;
}

std::optional<RankLaunch> with_pmix_names(std::optional<RankLaunch> launch) {
  if (!launch) return launch;
  launch->rank.step = first_variable_set({"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"});
  launch->host = first_variable_set({"PMIX_HOSTNAME"});
  return launch;
}

// mpirun starts its daemons through srun, whose variables its ranks inherit; so Slurm comes last.
std::optional<RankLaunch> innermost_launch() {
  if (auto open_mpi = with_pmix_names(launch_from("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                                                  "OMPI_COMM_WORLD_LOCAL_RANK"))) {
    const auto neighbours = launcher_number("OMPI_COMM_WORLD_LOCAL_SIZE");
    open_mpi->on_one_host = neighbours && neighbours == open_mpi->rank.count;
    return open_mpi;
  }
  // Hydra's -pmi-port gives only PMI_ID.
  auto pmi = launch_from(launcher_number("PMI_RANK") ? "PMI_RANK" : "PMI_ID", "PMI_SIZE",
                         "MPI_LOCALRANKID");
  if (pmi && pmi->local_rank) {
    pmi->on_one_host = pmi->rank.count && launcher_number("MPI_LOCALNRANKS") == pmi->rank.count;
    return pmi;
  }
  const auto generic = pmi ? pmi : with_pmix_names(launch_from("PMIX_RANK", "PMIX_SIZE", ""));
  auto slurm = slurm_launch();
  if (!generic || !slurm) return generic ? generic : slurm;
  // srun --mpi speaks both, and its own variables say more. Every rank must decide alike.
  const std::string& space = generic->rank.step;
  const bool by_srun =
      pmi ? pmi->rank.number == slurm->rank.number && pmi->rank.count == slurm->rank.count &&
                environment_text("PMI_JOBID").starts_with(batch_job() + ".")
          : space.starts_with("slurm.") && generic->rank.number == slurm->rank.number;
  return by_srun ? slurm : generic;
}

}  // namespace

std::optional<RankLaunch> find_launch() {
  auto launch = innermost_launch();
  if (!launch) return launch;
  Rank& rank = launch->rank;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  rank.started_s = static_cast<double>(now / std::chrono::milliseconds{1}) / 1000;
  rank.job = batch_job();
  if (rank.job.empty()) rank.job.swap(rank.step);
  return launch;
}

std::string batch_job() {
  return first_variable_set({"SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID"});
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace pm
