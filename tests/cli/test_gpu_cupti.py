"""Real releases of CUPTI, which know every chip's metrics without a GPU."""
import pytest

from support.gpus import GPU, build_stand_in, compile_with, measure, real_cupti, without_gpus
from support.tools import run, run_json

# How many metrics each lists for GH100, which also tells the releases apart.
RELEASES = {"12.6": 3471, "12.9": 3634, "13.1": 3650}
READ = "gpu::dram__bytes_read.sum"


def toolkit(release):
    return {"CUDA_HOME": str(real_cupti(release).parents[1]), "LD_LIBRARY_PATH": ""}


def chip(*arguments, release="13.1"):
    return run_json("pm-gpu-metrics", "--chip", *arguments, env=toolkit(release))


@pytest.mark.parametrize("release", RELEASES)
def test_a_chips_catalogue(release):
    listing = chip("gh100", release=release)
    metrics = listing["metrics"]
    assert {"dram", "sm", "lts"} <= {group["name"] for group in listing["groups"]}
    assert len({metric["code"] for metric in metrics}) == len(metrics) == RELEASES[release]
    dotted = next(metric for metric in metrics if "." in metric["name"])
    for name in dotted["code"], f"{dotted['group']}.{dotted['name']}":
        assert chip("H100", "-m", name, release=release)["metrics"][0]["name"] == dotted["name"]


@pytest.mark.parametrize("release", RELEASES)
def test_a_metrics_suffixes_and_passes(release):
    read, slow = chip("NVIDIA A100-SXM4-80GB", "-m", "dram.dram__bytes_read,sm__throughput", release=release)["metrics"]
    assert (read["unit"], read["type"], read["passes"]) == ("B", "counter", 1) and ".sum" in read["suffixes"]
    assert slow["passes"] > 1
    for arguments, words in ("GH101", "GH100"), ("GH100 -m dram__bytes_raed", "did you mean dram__bytes_read"):
        process = run(GPU, "--chip", *arguments.split(), env=toolkit(release))
        assert process.returncode == 2 and words in process.stderr


def test_products_and_units_as_people_write_them():
    assert chip("H100", "-m", "sm__warps_active")["metrics"][0]["unit"] == "gpc_cycle*warp"
    for product, name in (("RTX 4070 Ti SUPER", "AD103"), ("NVIDIA RTX 6000 Ada Generation", "AD102"),
                          ("Quadro RTX 6000", "TU102"), ("Quadro GV100", "GV100")):
        assert chip(product, "-g", "dram", release="12.9")["chip"] == name
    assert "give the chip" in run(GPU, "--chip", "RTX 4090 Laptop GPU", env=toolkit("13.1")).stderr


def test_the_users_choice_wins_over_a_newer_release():
    old, new = (real_cupti(release).parent for release in ("12.6", "13.1"))
    for env in {"LD_LIBRARY_PATH": f"/nowhere:{old}:{new}"}, {**toolkit("13.1"), "LD_LIBRARY_PATH": str(old)}:
        assert len(run_json("pm-gpu-metrics", "--chip", "H100", env=env)["metrics"]) == RELEASES["12.6"]


def test_a_release_gets_its_own_helper_library(tmp_path):
    """Only conda's build looks in its own folder first, so this copy has the name of that folder spoilt."""
    library = real_cupti("12.6")
    own, other = tmp_path / "lib64", tmp_path / "other"
    for folder, release in (own, "12.6"), (other, "13.1"):
        folder.mkdir()
        (folder / "libnvperf_host.so").symlink_to(real_cupti(release).with_name("libnvperf_host.so"))
    (own / library.name).write_bytes(library.read_bytes().replace(b"$ORIGIN\0", b"/absent\0"))
    env = {"CUDA_HOME": str(tmp_path), "LD_LIBRARY_PATH": str(other)}
    listing = run_json("pm-gpu-metrics", "--chip", "H100", env=env)
    assert (len(listing["metrics"]), listing["notes"]) == (RELEASES["12.6"], [])
    (own / "libnvperf_host.so").unlink()
    assert "another release's" in run_json("pm-gpu-metrics", "--chip", "H100", env=env)["notes"][0]
    (other / "libnvperf_host.so").unlink()
    compile_with("-shared", "-o", other / "libnvperf_host.so", "-xc", "/dev/null")
    process = run(GPU, "--chip", "H100", env=env)
    assert process.returncode == 1 and "cuda-cupti-dev" in process.stderr


def test_a_release_that_crashes_without_a_driver_is_passed_over(tmp_path):
    # An empty library hides this machine's driver, if it has one.
    compile_with("-shared", "-o", tmp_path / "libcuda.so.1", "-xc", "/dev/null")
    env = {**toolkit("12.9"), "LD_LIBRARY_PATH": f"{tmp_path}:{real_cupti('13.2').parent}"}
    listing = run_json("pm-gpu-metrics", "--chip", "H100", env=env)
    assert len(listing["metrics"]) == RELEASES["12.9"] and "libcupti.so.13 crashes" in listing["notes"][0]


@pytest.mark.parametrize("release", RELEASES)
def test_a_measurement_with_the_real_catalogue(release, tmp_path):
    """The stand-in takes only the calls that need a GPU. Each of its 300 samples counts 1,000."""
    library = real_cupti(release)
    build_stand_in("nvml", tmp_path / "libnvidia-ml.so.1")
    build_stand_in("cupti", tmp_path / "libcuda.so.1", "-DREAL_CATALOGUE", "-Wl,--no-as-needed", library,
                   f"-Wl,-rpath,{library.parent}")
    (tmp_path / "libcupti.so").symlink_to("libcuda.so.1")
    env = {**without_gpus(tmp_path), "CUDA_VISIBLE_DEVICES": "0", "LD_LIBRARY_PATH": str(tmp_path),
           "STAND_IN": str(tmp_path)}
    result = measure("-m", f"sm__cycles_active,{READ},lts__t_sectors_op_atom", "sleep", 0.02, env=env)
    assert result["gpu::sm__cycles_active"] == 300000
    assert "cannot sample" in result.reason("gpu::lts__t_sectors_op_atom")
    if release == "12.6":
        assert "cannot sample" in result.reason(READ) and "12.9" in result.record(READ)["remedy"]
    else:
        assert (result[READ], result.record(READ)["unit"]) == (300000, "B")
