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

std::optional<RankLaunch> launch_from(const char* rank, const char* count, const char* local_rank,
                                      const char* local_count = "") {
  const auto number = launcher_number(rank);
  if (!number) return std::nullopt;
  RankLaunch launch{.rank = {*number, launcher_number(count)},
                    .local_rank = launcher_number(local_rank)};
  if (launch.rank.count <= *number) launch.rank.count.reset();
  launch.on_one_host = launch.rank.count && launcher_number(local_count) == launch.rank.count;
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

// RANK alone is too common a name to go by. The run id is "none" unless the user chose one.
std::optional<RankLaunch> torchrun_launch() {
  const std::string run_id = first_variable_set({"TORCHELASTIC_RUN_ID"});
  auto launch = launch_from("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE");
  if (!launch || run_id.empty()) return std::nullopt;
  if (run_id != "none" || batch_job().empty()) launch->rank.job = run_id;
  return launch;
}

std::optional<RankLaunch> flux_launch() {
  auto launch = launch_from("FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID");
  if (!launch) return launch;
  launch->rank.step = first_variable_set({"FLUX_JOB_ID"});
  launch->on_one_host = launcher_number("FLUX_JOB_NNODES") == 1;
  return launch;
}

// srun --mpi=cray_shasta imitates PALS, with JOB.STEP as the id.
std::optional<RankLaunch> pals_launch() {
  auto launch = launch_from("PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE");
  if (!launch) return launch;
  launch->rank.step = first_variable_set({"PALS_APID"});
  const bool by_srun = launch->rank.step.starts_with(batch_job() + ".") && slurm_launch();
  return by_srun ? std::nullopt : launch;
}

// Whether srun itself set the variables of PMI or PMIx. Every rank must decide alike.
bool is_sruns_own(const RankLaunch& generic, bool is_pmi) {
  if (!is_pmi) return generic.rank.step.starts_with("slurm.");
  // --mpi=pmi2 gives JOB.STEP, and --mpi=cray_shasta only JOB.
  return (environment_text("PMI_JOBID") + ".").starts_with(batch_job() + ".");
}

// A launcher's ranks inherit the variables of the launcher that started it, as when srun starts
// torchrun or mpirun's daemons. So the resource managers come last.
std::optional<RankLaunch> innermost_launch() {
  if (auto torchrun = torchrun_launch()) return torchrun;
  if (auto open_mpi = launch_from("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                                  "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"))
    return with_pmix_names(open_mpi);
  // Hydra's -pmi-port gives only PMI_ID.
  const char* pmi_rank = launcher_number("PMI_RANK") ? "PMI_RANK" : "PMI_ID";
  if (auto hydra = launch_from(pmi_rank, "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS");
      hydra && hydra->local_rank)
    return hydra;

  // The resource managers speak PMI or PMIx too, but their own variables say more.
  const auto pmi = launch_from(pmi_rank, "PMI_SIZE", "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE");
  auto generic = pmi ? pmi : with_pmix_names(launch_from("PMIX_RANK", "PMIX_SIZE", ""));
  const auto agrees = [&](const std::optional<RankLaunch>& manager) {
    return manager && (!generic || generic->rank.number == manager->rank.number) &&
           (!pmi || pmi->rank.count == manager->rank.count);
  };
  if (auto flux = flux_launch(); agrees(flux)) return flux;
  if (auto pals = pals_launch(); agrees(pals)) return pals;
  auto slurm = slurm_launch();
  return agrees(slurm) && (!generic || is_sruns_own(*generic, pmi.has_value())) ? slurm : generic;
}

}  // namespace

std::optional<RankLaunch> find_launch() {
  auto launch = innermost_launch();
  if (!launch) return launch;
  Rank& rank = launch->rank;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  rank.started_s = static_cast<double>(now / std::chrono::milliseconds{1}) / 1000;
  if (rank.job.empty()) rank.job = batch_job();
  if (rank.job.empty()) rank.job.swap(rank.step);
  return launch;
}

std::string batch_job() {
  return first_variable_set(
      {"FLUX_ENCLOSING_ID", "SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID"});
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace pm
