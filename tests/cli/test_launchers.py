"""pm-stat and the library under real MPICH and Open MPI, and with the variables of other launchers."""
import json
import os
import re
import shutil
import socket

import pytest

from support.hosts import TICKS, make_socket_files
from support.stat import CPUS, STAT, Result, needs_root, needs_two_cpus, refusal, stat
from support.tools import BUILD, ROOT, SANITIZED, run

HOST = socket.gethostname()
REGIONS = str(BUILD / "tests" / "with_regions")
LAUNCHERS = {"mpich": [], "openmpi": ["--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]}
BATCH = {"SLURM_JOB_ID": "77", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_NTASKS": "32",
         "SLURMD_NODENAME": "n1", "ENVIRONMENT": "BATCH"}
SRUN = {**BATCH, "SLURM_PROCID": "5", "SLURM_STEP_ID": "2", "SLURM_STEP_NUM_TASKS": "8"}
PMI = {"PMI_RANK": "5", "PMI_SIZE": "8"}
CRAY_SRUN = {**SRUN, **PMI, "PMI_JOBID": "77", "PMI_LOCAL_RANK": "1", "SLURM_LOCALID": "1", "PALS_APID": "77.2",
             "PALS_RANKID": "5", "PALS_LOCAL_RANKID": "1"}
PALS = {"PALS_APID": "9f-3c", "PALS_RANKID": "5", "PALS_LOCAL_RANKID": "1", "PALS_LOCAL_SIZE": "4"}
FLUX = {"FLUX_JOB_ID": "ƒ2x", "FLUX_TASK_RANK": "5", "FLUX_JOB_SIZE": "8", "FLUX_TASK_LOCAL_ID": "1"}
TORCHRUN = {"TORCHELASTIC_RUN_ID": "train", "RANK": "1", "LOCAL_RANK": "1", "WORLD_SIZE": "3"}


@pytest.fixture(params=LAUNCHERS)
def mpirun(request, tmp_path):
    program = shutil.which(f"mpirun.{request.param}") or pytest.skip(f"needs mpirun.{request.param}")

    def launch(ranks, *arguments, exit_code=0, **options):
        process = run(program, *LAUNCHERS[request.param], "-n", str(ranks), *arguments, cwd=tmp_path, input="",
                      timeout=120, **options)
        assert process.returncode == exit_code, process.stderr
        return process
    launch.flavour = request.param
    return launch


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.skipif(SANITIZED, reason="the sanitizers do not reach into the MPI program")
@pytest.mark.timing
def test_an_mpi_program_runs_and_its_ranks_merge(mpirun, tmp_path):
    compiler = shutil.which(f"mpicc.{mpirun.flavour}") or pytest.skip(f"needs mpicc.{mpirun.flavour}")
    assert run(compiler, "-o", tmp_path / "app", ROOT / "tests/workloads/mpi_pages.c").returncode == 0
    process = mpirun(3, STAT, "--json", "-o", "run.%r.json", "--", "./app", env=SRUN)
    assert process.stdout == "3 ranks touched 60000 pages\n"
    files = sorted(tmp_path.glob("run.*.json"))
    ranks = [Result(json.loads(file.read_text())) for file in files]
    assert [(each.document["rank"], each.document["ranks"], each.document["job"]) for each in ranks] == [
        (number, 3, "77") for number in range(3)]
    merged = stat("--strict", "--from", *files)
    faults = merged.split("page-faults", "rank")
    assert merged["page-faults"] == sum(each["page-faults"] for each in ranks)
    assert [faults[1] - faults[0], faults[2] - faults[1]] == pytest.approx([10_000, 10_000], rel=0.2)
    assert merged["elapsed"] == max(each["elapsed"] for each in ranks)
    assert merged["cpus_busy"] == pytest.approx(merged["task-clock"] / merged["elapsed"])


def test_the_binding_and_the_descriptors_reach_the_command(mpirun):
    show = ["sh", "-c", "echo ${PMI_RANK:-$PMIX_RANK} $(grep Cpus_allowed_list /proc/$$/status) "
                        "${PMI_FD:+$(stat -L -c %F /proc/$$/fd/$PMI_FD)}"]
    bind = ["--bind-to", "hwthread" + (":overload-allowed" if mpirun.flavour == "openmpi" else "")]
    bare, wrapped = (sorted(mpirun(2, *bind, *before, *show).stdout.splitlines())
                     for before in ([], [STAT, "-o", "/dev/null"]))
    assert bare == wrapped and len(bare) == 2
    assert all(re.fullmatch(r"\d Cpus_allowed_list: \d+( socket)?", line) for line in bare)


def test_ranks_never_share_a_file_and_their_regions_merge(mpirun, tmp_path):
    process = mpirun(2, STAT, "-r", "2", "--format", "jsonl", "-o", "run.%h.jsonl", REGIONS, "nested")
    assert names_in(tmp_path) == [f"run.{HOST}.0.jsonl", f"run.{HOST}.1.jsonl"]
    assert process.stderr.count("the ranks write 'run.%h.%r.jsonl'") == 1
    merged = stat("--from", *tmp_path.iterdir())
    assert merged.split("calls", "region")["outer/inner"] == 6 and "the means are merged" in merged.notes


def test_the_library_names_its_file_alike(mpirun, tmp_path):
    mpirun(2, REGIONS, "nested", env={"PM_EVENTS": "page-faults", "PM_FORMAT": "json", "PM_OUTPUT": "own.json"})
    assert names_in(tmp_path) == ["own.0.json", "own.1.json"]
    assert stat("--strict", "--from", *tmp_path.iterdir()).split("calls", "region")["outer/inner"] == 6


@pytest.mark.timing
def test_reports_on_a_shared_stream_keep_their_lines_and_say_their_rank(mpirun):
    events = ",".join(["page-faults"] * 30)
    lines = mpirun(4, STAT, "--format", "jsonl", "-r", "9", "-e", events, "true").stderr.splitlines()
    ranks = [each["rank"] for each in map(json.loads, lines) if each.get("name") == "page-faults"]
    assert sorted(ranks) == sorted(list(range(4)) * 300)
    text = mpirun(2, STAT, "-I", "10", "-e", "page-faults", "sleep", "0.03").stderr
    assert all(re.search(rf"^ rank {n} +\d\.\d+ ", text, re.M) and f"rank {n} of 2 on " in text for n in range(2))


@needs_root
@pytest.mark.timing
def test_sockets_and_sensors_are_counted_once(mpirun, tmp_path):
    meter = make_socket_files(tmp_path)
    script = ("touch up.$$; until [ $(ls up.* | wc -l) = 3 ]; do sleep 0.01; done; "
              f"echo 5000000 >new.$$; mv new.$$ {meter}; sleep 0.2")
    mpirun(3, STAT, "-e", f"{TICKS},sys::energy.package", "--metric", "rate=ticks/time",
           "--json", "-o", "run.%r.json", "sh", "-c", script, env={"PM_SYSROOT": str(tmp_path)})
    ranks = [Result(json.loads((tmp_path / f"run.{number}.json").read_text())) for number in range(3)]
    assert all("first rank" in each.reason("ticks") for each in ranks[1:])
    merged = stat("--from", *tmp_path.glob("run.*.json"))
    assert merged["sys::energy.package"] == 5
    assert merged["ticks"] * min(1, merged.record("ticks").get("coverage", 1)) == pytest.approx(ranks[0]["ticks"])
    assert merged["rate"] == pytest.approx(merged["ticks"] / merged["elapsed"])
    assert "add that rank's file" in stat("--from", *tmp_path.glob("run.[12].json")).reason("ticks")


@needs_root
@needs_two_cpus
def test_each_cpu_that_ranks_watch_is_counted_once(tmp_path):
    for rank, cpu in enumerate([CPUS[0], CPUS[1], CPUS[0]]):
        assert run(STAT, "-C", str(cpu), "-e", "cpu-clock", "--json", "-o", tmp_path / "%r", "true",
                   env={"PMI_RANK": str(rank), "PMI_SIZE": "3"}).returncode == 0
    ranks = [Result(json.loads((tmp_path / str(rank)).read_text())) for rank in range(3)]
    longer = max(ranks[0], ranks[2], key=lambda each: each["elapsed"])
    merged = stat("--from", *tmp_path.iterdir())
    assert merged["cpu-clock"] == pytest.approx(longer["cpu-clock"] + ranks[1]["cpu-clock"])


@pytest.mark.parametrize("env, expected", [
    ({}, None), (BATCH, None), ({**SRUN, "SLURM_PROCID": "0", "SLURM_STEP_ID": "4294967290"}, None),
    ({"PMI_RANK": "-1"}, None), ({"PMI_RANK": "x"}, None), (SRUN, (5, 8, "n1", "77")),
    ({"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, (0, 4, HOST, None)),
    ({**SRUN, "PMIX_RANK": "5", "PMIX_NAMESPACE": "slurm.pmix.77.2"}, (5, 8, "n1", "77")),
    ({**SRUN, "PMI_RANK": "5", "PMI_SIZE": "8", "PMI_JOBID": "77.2"}, (5, 8, "n1", "77")),
    ({**SRUN, "PMI_RANK": "9", "PMI_SIZE": "12"}, (9, 12, HOST, "77")),
    ({**SRUN, "PMIX_RANK": "9", "PMIX_NAMESPACE": "prterun@1"}, (9, None, HOST, "77")),
    ({**BATCH, "PMI_RANK": "0", "OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"}, (3, 4, HOST, "77")),
    ({"PMIX_RANK": "2", "PMIX_NAMESPACE": "ns", "PMIX_HOSTNAME": "far"}, (2, None, "far", "ns"))])
def test_the_innermost_launcher_gives_the_rank(tmp_path, env, expected):
    assert run(STAT, "--json", "-o", tmp_path / "%r", "true", env=env).returncode == 0
    document = json.loads((tmp_path / str(expected[0] if expected else 0)).read_text())
    found = document.get("rank"), document.get("ranks"), document["machine"]["host"], document.get("job")
    assert found == (expected or (None, None, HOST, None))


@pytest.mark.parametrize("env, expected", [
    (TORCHRUN, (1, 3, "train", None)), ({**SRUN, **TORCHRUN}, (1, 3, "train", None)),
    ({**TORCHRUN, "OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}, (1, 3, "train", None)),
    ({**SRUN, **TORCHRUN, "TORCHELASTIC_RUN_ID": "none"}, (1, 3, "77", None)),
    ({**SRUN, "RANK": "1", "WORLD_SIZE": "3"}, (5, 8, "77", "2")), (CRAY_SRUN, (5, 8, "77", "2")),
    ({**SRUN, **PMI, "PMI_JOBID": "778"}, (5, 8, "77", None)),
    (FLUX, (5, 8, "ƒ2x", None)), ({**SRUN, **PMI, **FLUX}, (5, 8, "77", "ƒ2x")),
    ({**FLUX, **PALS, "FLUX_ENCLOSING_ID": "ƒ9"}, (5, 8, "ƒ9", "ƒ2x")),
    ({**FLUX, "PMIX_RANK": "5", "PMIX_NAMESPACE": "ns"}, (5, 8, "ƒ2x", None)),
    ({**FLUX, "PMI_RANK": "5", "PMI_SIZE": "12"}, (5, 12, None, None)),
    (PALS, (5, None, "9f-3c", None)), ({**PALS, **PMI, "PBS_JOBID": "4.pbs"}, (5, 8, "4.pbs", "9f-3c")),
    ({**BATCH, **PALS, "PMIX_RANK": "5", "PMIX_NAMESPACE": "ns"}, (5, None, "77", "9f-3c"))])
def test_torchrun_flux_and_cray_name_the_job_and_the_step(tmp_path, env, expected):
    assert run(STAT, "--json", "-o", "%j.%r", "true", env=env, cwd=tmp_path).returncode == 0
    document = json.loads((tmp_path / f"{expected[2] or 0}.{expected[0]}").read_text())
    assert tuple(map(document.get, ("rank", "ranks", "job", "step"))) == expected


@needs_root
@pytest.mark.parametrize("env", [TORCHRUN, FLUX, {**FLUX, **PMI}, PALS, CRAY_SRUN, {**PMI, "PMI_LOCAL_RANK": "1"}])
def test_each_launchers_local_rank_leaves_the_sockets_to_the_first(tmp_path, env):
    make_socket_files(tmp_path)
    process = run(STAT, "--json", "-e", TICKS, "true", env={**env, "PM_SYSROOT": str(tmp_path)})
    assert "first rank" in Result(json.loads(process.stderr)).reason("ticks")


def test_the_workers_of_torchrun_get_a_file_each(tmp_path):
    for rank in "012":
        run(STAT, "-o", "%j.json", "true", env={**TORCHRUN, "RANK": rank, "LOCAL_RANK": rank}, cwd=tmp_path)
    assert names_in(tmp_path) == ["train.0.json", "train.1.json", "train.2.json"]
    assert stat("--strict", "--from", *tmp_path.iterdir()).document["merged"]["ranks"] == 3


@pytest.mark.parametrize("variable", ["RANK", "MV2_COMM_WORLD_RANK"])
def test_a_late_rank_of_an_unknown_launcher_says_what_it_replaces(tmp_path, variable):
    first, second = (run(STAT, "-o", "run.json", "true", env={variable: rank}, cwd=tmp_path) for rank in "01")
    assert first.stderr == "" and "'run.json' will be replaced" in second.stderr and f"{variable}=1" in second.stderr
    own = run(REGIONS, "nested", env={variable: "2", "PM_GROUP": "OS", "PM_OUTPUT": "run.json"}, cwd=tmp_path)
    assert "'run.json' will be replaced" in own.stderr
    assert run(STAT, "-o", "run.json", "true", env={"CRANK": "1", "A_RANK": "high"}, cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("env, pattern, name", [
    (SRUN, "%j-%h-%r-%3r-%%r-9%.x", "77-n1-5-005-%r-9%.x"), (SRUN, "%j.json", r"77\.5\.json"),
    (SRUN, "./.out", r"\.out\.5"), (SRUN, "p%p", r"p\d+\.5"),
    ({**SRUN, "SLURMD_NODENAME": "../x"}, "%h%r", r"\.\._x5"),
    (BATCH, "%j.json", r"77\.json"), ({"PMI_RANK": "0", "PMI_SIZE": "1"}, "a.json", r"a\.json"),
    ({"SLURM_PROCID": "0", "SLURM_NTASKS": "2"}, "a.json", r"a\.0\.json"),
    ({}, "%r.%j", r"0\.0")])
def test_placeholders(tmp_path, env, pattern, name):
    assert run(STAT, "-o", pattern, "true", env=env, cwd=tmp_path).returncode == 0
    assert re.fullmatch(name, *names_in(tmp_path))


def in_pid_namespace(*flags):
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork", *flags]
    if run(*unshare, "true").returncode != 0:
        pytest.skip("needs to make a PID namespace")
    return unshare


@pytest.mark.skipif(os.readlink("/proc/self/ns/pid") != "pid:[4026531836]", reason="needs the host's PID namespace")
@pytest.mark.parametrize("env, pattern, name", [
    (SRUN, "%h.%p", r"n1\.\d+"), ({**SRUN, "SLURM_STEP_NUM_NODES": "1"}, "p%p", r"p\d+")])
def test_a_hosts_process_ids_tell_its_ranks_apart(tmp_path, env, pattern, name):
    assert run(STAT, "-o", pattern, "true", env=env, cwd=tmp_path).returncode == 0
    assert re.fullmatch(name, *names_in(tmp_path))


def test_so_do_those_of_a_container_around_the_whole_job(tmp_path):
    rank = ["env", *(f"{name}={value}" for name, value in SRUN.items()), STAT, "-o", "%h.%p", "true"]
    run(*in_pid_namespace("--mount-proc"), "env", "-i", "/bin/sh", "-c", '"$@"; exit', "sh", *rank, cwd=tmp_path)
    assert names_in(tmp_path) == ["n1.2"]


@pytest.mark.parametrize("flags", [[], ["--mount-proc"]])
def test_ranks_with_process_ids_of_their_own_do_not_share_a_file(tmp_path, flags):
    unshare = in_pid_namespace(*flags)
    for rank in "01":
        run(*unshare, STAT, "-o", "%h.%p", "true", env={**SRUN, "SLURM_PROCID": rank}, cwd=tmp_path)
    assert names_in(tmp_path) == ["n1.0.1", "n1.1.1"]


def test_a_killed_rank_leaves_no_earlier_result_to_be_merged(tmp_path):
    def launch(rank, *arguments):
        return run(STAT, "--json", "-o", "%r.json", *arguments, env={"PMI_RANK": rank, "PMI_SIZE": "2"}, cwd=tmp_path)
    for rank in "01":
        launch(rank, "true")
    assert launch("1", "-e", "no-such-event", "true").returncode == 125
    assert stat("--strict", "--from", *tmp_path.iterdir()).document["merged"]["ranks"] == 2
    assert launch("1", "sh", "-c", "kill -KILL $PPID").returncode == -9
    assert "Missing: rank 1" in refusal("--strict", "--from", *tmp_path.iterdir())
    assert launch("1", "true").returncode == 0
    assert stat("--strict", "--from", *tmp_path.iterdir()).document["merged"]["ranks"] == 2


def test_from_does_not_add_the_rank(tmp_path):
    run(STAT, "--json", "-o", "%r", "true", env=SRUN, cwd=tmp_path)
    assert run(STAT, "--from", "5", "-o", "all.txt", env=SRUN, cwd=tmp_path).returncode == 0
    assert names_in(tmp_path) == ["5", "all.txt"]


def test_a_missing_folder_is_named(tmp_path):
    assert "folder 'out/n1/' does not exist" in refusal("-o", "out/%h/run.json", "true", env=SRUN, cwd=tmp_path)


def test_an_unknown_placeholder_is_refused_before_the_command_runs(tmp_path):
    assert "%q" in refusal("-o", "run.%q", "touch", "ran", cwd=tmp_path) and names_in(tmp_path) == []
    assert "PM_OUTPUT 'a%q'" in run(REGIONS, "nested", env={"PM_GROUP": "OS", "PM_OUTPUT": "a%q"}, cwd=tmp_path).stderr
