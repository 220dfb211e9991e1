"""Level Zero's real loader over a test driver."""
import pytest

from support.gpus import GPU, build_level_zero_driver, measure, without_gpus
from support.stat import stat
from support.tools import run, run_json

TIME = "gpu::ComputeBasic.GpuTime"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return build_level_zero_driver(tmp_path_factory.mktemp("level-zero"))


@pytest.fixture
def env(driver, tmp_path):
    return {**without_gpus(tmp_path), **driver}


def test_groups_are_listed_once_and_metrics_found_by_name_or_code(env):
    assert [each["name"] for each in run_json("pm-gpu-metrics", "-a", env=env)["groups"]][-3:] == [
        "command", "ComputeBasic", "MemProfile"]
    (metric,) = run_json("pm-gpu-metrics", "-m", "computebasic.gputime", env=env)["metrics"]
    assert (metric["name"], metric["unit"], metric["type"], metric["available"]) == ("GpuTime", "s", "duration", True)
    assert run_json("pm-gpu-metrics", "-m", metric["code"], env=env)["metrics"] == [metric]
    for name, words in ("ComputeBasic.GpuTim", "did you mean ComputeBasic.GpuTime"), ("GpuTime", "name the group"):
        process = run(GPU, "-m", name, env=env)
        assert process.returncode == 2 and words in process.stderr


def test_a_device_that_drm_also_has_is_one_device(env, tmp_path):
    (tmp_path / "sys/class/drm/card0/device").mkdir(parents=True)
    (tmp_path / "sys/class/drm/card0/device/uevent").write_text("DRIVER=xe\nPCI_SLOT_NAME=0000:04:00.0\n")
    assert [(each["name"], each["driver"]) for each in run_json("pm-gpu-metrics", env=env)["devices"]] == [
        ("Stand-in Arc", "xe"), ("Stand-in Arc", "Level Zero")]


def test_reports_are_summed_or_weighed_by_their_length(env):
    result = measure("-g", "ComputeBasic:1", "sh", "-c", "sleep 0.02; echo ${ZET_ENABLE_METRICS-unset}", env=env)
    expected = {"GpuTime": 0.004, "EuActive": 0.4, "AvgGpuCoreFrequencyMHz": 1.3e9, "GtiReadThroughput": 192}
    for name, number in expected.items():
        assert result.split(f"gpu::ComputeBasic.{name}:1", "device") == {1: pytest.approx(number)}
    assert result.stdout == "unset\n"


def test_one_group_of_a_domain_at_a_time(env):
    result = stat("-e", f"{TIME},gpu::MemProfile.GpuTime", "sleep", 0.02, env=env)
    assert result[TIME] == pytest.approx(0.008)
    assert "together with ComputeBasic" in result.reason("gpu::MemProfile.GpuTime")


@pytest.mark.parametrize("fault, words", [("forbidden", "perf_stream_paranoid"), ("lost", "lost"),
                                          ("dropped", "dropped"), ("slow", "shorter than the sampling window")])
def test_a_fault(fault, words, env):
    assert words in measure("sleep", 0.02, env={**env, "STAND_IN_ZE": fault}).reason(TIME)
