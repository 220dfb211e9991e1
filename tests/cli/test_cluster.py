"""pm-stat under a real Slurm, and in MPI jobs that span two hosts."""
import json
import re
import shutil

import pytest

from support.hosts import SLURM, TICKS, make_socket_files, two_hosts
from support.stat import KNOWN, STAT, Result, needs_root, needs_two_cpus, refusal, stat
from support.tools import ROOT, run, tool

pytestmark = [needs_root, pytest.mark.slow]
SAVE = (STAT, "--json", "-e", "page-faults", "-o")


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    with two_hosts(tmp_path_factory.mktemp("hosts")) as made:
        yield made


@pytest.fixture(scope="module")
def slurm(hosts):
    if not SLURM.exists():
        pytest.skip("needs tests/fetch-slurm")
    hosts.start_slurm()
    return hosts


def results_in(folder, pattern="*.json"):
    return {path.name: Result(json.loads(path.read_text())) for path in sorted(folder.glob(pattern))}


def place_of(result):
    return [result.document.get(field) for field in ("rank", "ranks", "job", "step")]


@pytest.mark.parametrize("mpi", ["none", "pmi2", "pmix", "cray_shasta"])
def test_the_tasks_of_srun_get_a_file_each_and_merge(slurm, tmp_path, mpi):
    work = f"echo $SLURM_JOB_ID; exec {KNOWN} pages $((SLURM_PROCID + 1))0000"
    process = slurm.run("srun", f"--mpi={mpi}", "--overcommit", "-n", "3", *SAVE, "%j.%h.json", "sh", "-c", work,
                        cwd=tmp_path)
    (job,) = set(process.stdout.split())
    ranks = results_in(tmp_path)
    assert {name: place_of(each) for name, each in ranks.items()} == {
        f"{job}.node1.{rank}.json": [rank, 3, job, "0"] for rank in range(3)}
    merged = stat("--strict", "--from", *tmp_path.glob("*.json"))
    faults = merged.split("page-faults", "rank")
    assert merged["page-faults"] == sum(each["page-faults"] for each in ranks.values())
    assert [faults[1] - faults[0], faults[2] - faults[1]] == pytest.approx([10_000, 10_000], rel=0.02)


def test_a_batch_script_is_no_rank_and_its_steps_do_not_merge(slurm, tmp_path):
    save = " ".join(SAVE)
    script = (f"{save} script.json true; srun -O -n 2 {save} first.json true; srun -O -n 2 {save} second.json true; "
              "touch ended")
    job = slurm.run("sbatch", "--parsable", "--overcommit", "-n", "2", "--wrap", script, cwd=tmp_path).stdout.strip()
    slurm.run("sh", "-c", "until [ -e ended ]; do sleep 0.05; done", cwd=tmp_path)
    assert {name: place_of(each) for name, each in results_in(tmp_path).items()} == {
        "script.json": [None] * 4, "first.0.json": [0, 2, job, "0"], "first.1.json": [1, 2, job, "0"],
        "second.0.json": [0, 2, job, "1"], "second.1.json": [1, 2, job, "1"]}
    assert stat("--strict", "--from", *tmp_path.glob("second.*")).document["merged"]["ranks"] == 2
    assert re.search("step 0.*step 1", refusal("--from", tmp_path / "first.0.json", tmp_path / "second.1.json"))


def test_steps_that_run_at_once_keep_both_their_results(slurm, tmp_path):
    meet = "touch up.$SLURM_STEP_ID; until [ -e up.0 -a -e up.1 ]; do sleep 0.01; done"
    step = f"srun --overlap -n 1 {' '.join(SAVE)} run.json sh -c '{meet}'"
    process = slurm.run("salloc", "-n", "1", "sh", "-c", f"{step} & {step}; wait", cwd=tmp_path)
    results = results_in(tmp_path, "run.*")
    assert list(results) == ["run.json", "run.json.2"] and " 'run.json.2'" in process.stderr
    assert {each.document["step"] for each in results.values()} == {"0", "1"}


@needs_two_cpus
def test_a_step_stays_in_its_cpuset(slurm, tmp_path):
    if not slurm.has_cpusets:
        pytest.skip("cannot make a cgroup")
    script = f"""
        cat /proc/self/cpuset
        own=$(cat /sys/fs/cgroup/cpuset$(cat /proc/self/cpuset)/cpuset.cpus)
        echo $own
        {tool("pm-topology")} --cpus N
        {" ".join(SAVE)} run.json --per cpu --pin N:0 {KNOWN} pages 10000
        {STAT} --pin $((own == 0)) touch ran"""
    process = slurm.run("srun", "-n", "1", "sh", "-ec", script, cwd=tmp_path, exit_code=125)
    cpuset, own, usable = process.stdout.split()
    assert cpuset.endswith("/step_0") and usable == own
    result = results_in(tmp_path)["run.json"]
    assert result.split("page-faults", "cpu")[int(own)] == result["page-faults"] > 10_000
    assert "cpuset" in process.stderr and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("flavour", ["mpich", "openmpi"])
@pytest.mark.timing
def test_each_hosts_sockets_count_once_in_a_job_over_two(hosts, tmp_path, flavour):
    compiler = shutil.which(f"mpicc.{flavour}") or pytest.skip(f"needs mpicc.{flavour}")
    assert run(compiler, "-o", tmp_path / "app", ROOT / "tests/workloads/mpi_pages.c").returncode == 0
    joules = {"alpha": 5, "beta": 7}
    for host, used in joules.items():
        meter = make_socket_files(tmp_path / host)
        (tmp_path / host / "used").write_text(f"{used}000000\n")
    # No rank's ./app ends before every rank's has started, so every pm-stat has read the meter by then.
    (tmp_path / "rank").write_text(f"""
        export PM_SYSROOT=$PWD/$(hostname)
        exec {" ".join(SAVE)} run.%h.json -e {TICKS},sys::energy.package \\
            sh -ec './app; cd $PM_SYSROOT; cp used new.$$; mv new.$$ {meter}'""")
    # UCX would look for the hosts' network devices in the machine's /sys, so MPICH's ranks talk through memory.
    flags = {"mpich": ["-launcher", "ssh", "-launcher-exec", hosts.ssh, "-genv", "UCX_TLS", "sysv,self", "-hosts"],
             "openmpi": ["--allow-run-as-root", "--bind-to", "none", "--mca", "plm_rsh_agent", hosts.ssh, "--mca",
                         "btl", "self,tcp", "--mca", "pml", "ob1", "--mca", "mpi_yield_when_idle", "1", "-H"]}
    process = hosts.run(f"mpirun.{flavour}", *flags[flavour], "alpha:2,beta:2", "-n", "4", "sh", "rank", cwd=tmp_path)
    assert process.stdout == "4 ranks touched 100000 pages\n"

    ranks = results_in(tmp_path)
    assert list(ranks) == ["run.alpha.0.json", "run.alpha.1.json", "run.beta.2.json", "run.beta.3.json"]
    assert all("first rank" in ranks[name].reason("ticks") for name in ("run.alpha.1.json", "run.beta.3.json"))
    assert [each["sys::energy.package"] for each in ranks.values()] == [5, 5, 7, 7]
    files = [tmp_path / name for name in ranks]
    merged = stat("--strict", "--from", *files)
    assert merged["page-faults"] == sum(each["page-faults"] for each in ranks.values())
    for name, first in (("alpha", "run.alpha.0.json"), ("beta", "run.beta.2.json")):
        # A count is scaled up if the host's other rank ran much longer.
        own = {record["name"]: record["value"] * record.get("coverage", 1) for record in merged.document["values"]
               if record["by"] == ["host"] and record["host"] == name and record["value"]}
        assert own["ticks"] == pytest.approx(ranks[first]["ticks"], rel=1e-3)
        assert own["sys::energy.package"] == pytest.approx(joules[name], rel=1e-3)
    for name in ("ticks", "sys::energy.package"):
        assert merged[name] == pytest.approx(sum(merged.split(name, "host").values()))
    table = run(STAT, "--from", *files).stderr
    assert "4 ranks on 2 hosts" in table and all(re.search(rf"^ {host} .* {used}\.000 J", table, re.M)
                                                 for host, used in joules.items())
