"""The vendors' real files, which need no GPU: headers and NVML's stub."""
import re

import pytest

from support.gpus import CUDA, compile_with, cuda_header, level_zero_headers, measure, vendor_file, without_gpus
from support.tools import ROOT, SANITIZED, run_json

once = pytest.mark.skipif(SANITIZED, reason="it runs none of pm's code")
SOURCES = ROOT / "libcore/sources/gpu"


def check_declarations(folder, includes, theirs, namespace, constants="", structures=(), more=()):
    """Takes "ours=theirs" for constants, and "Ours=theirs member=member ..." for structures."""
    checks = ["(unsigned long){} == (unsigned long){}".format(*pair.split("=")) for pair in constants.split()]
    for line in structures:
        (own, real), *members = (pair.split("=") for pair in line.split())
        checks.append(f"sizeof({own}) {'>=' if own == 'GpmMetrics' else '=='} sizeof({real})")
        checks += [f"offsetof({own}, {mine}) == offsetof({real}, {other})" for mine, other in members]
    ours = {"ze": "intel/level_zero"}.get(namespace, f"nvidia/{namespace}")
    lines = [f"#include <{name}>" for name in ("cstddef", *theirs, f"sources/gpu/{ours}_api.h")]
    lines += [f"using namespace pm::{namespace};", *(f"static_assert({check});" for check in [*checks, *more])]
    (folder / "check.cpp").write_text("\n".join(lines))
    compile_with("-std=c++20", "-fsyntax-only", *(f"-I{path}" for path in includes), folder / "check.cpp")


def functions_named(pattern, files):
    names = {name for path in SOURCES.rglob(files) for name in re.findall(f'"({pattern}[A-Z]\\w+)"', path.read_text())}
    assert len(names) > 10
    return [f"sizeof(&{name}) > 0" for name in names]


@once
def test_nvml_declarations(tmp_path):
    check_declarations(tmp_path, [cuda_header("nvml.h").parent], ["nvml.h"], "nvml", """
        success=NVML_SUCCESS not_supported=NVML_ERROR_NOT_SUPPORTED no_permission=NVML_ERROR_NO_PERMISSION
        insufficient_size=NVML_ERROR_INSUFFICIENT_SIZE driver_not_loaded=NVML_ERROR_DRIVER_NOT_LOADED
        function_not_found=NVML_ERROR_FUNCTION_NOT_FOUND gpu_is_lost=NVML_ERROR_GPU_IS_LOST
        version_mismatch=NVML_ERROR_LIB_RM_VERSION_MISMATCH clock_sm=NVML_CLOCK_SM clock_memory=NVML_CLOCK_MEM
        temperature_gpu=NVML_TEMPERATURE_GPU mig_enabled=NVML_DEVICE_MIG_ENABLE
        errors_corrected=NVML_MEMORY_ERROR_TYPE_CORRECTED errors_uncorrected=NVML_MEMORY_ERROR_TYPE_UNCORRECTED
        since_driver_load=NVML_VOLATILE_ECC over_lifetime=NVML_AGGREGATE_ECC
        transmitted_bytes=NVML_PCIE_UTIL_TX_BYTES received_bytes=NVML_PCIE_UTIL_RX_BYTES
        field_power_instant=NVML_FI_DEV_POWER_INSTANT value_unsigned=NVML_VALUE_TYPE_UNSIGNED_INT
        text_size=NVML_DEVICE_NAME_V2_BUFFER_SIZE text_size=NVML_DEVICE_UUID_V2_BUFFER_SIZE
        reason_application_clocks=nvmlClocksEventReasonApplicationsClocksSetting
        reason_power_cap=nvmlClocksEventReasonSwPowerCap reason_sync_boost=nvmlClocksEventReasonSyncBoost
        reason_hardware_slowdown=nvmlClocksThrottleReasonHwSlowdown
        reason_software_thermal=nvmlClocksEventReasonSwThermalSlowdown
        reason_hardware_thermal=nvmlClocksThrottleReasonHwThermalSlowdown
        reason_power_brake=nvmlClocksThrottleReasonHwPowerBrakeSlowdown
        reason_display_clock=nvmlClocksEventReasonDisplayClockSetting
        Gpm::graphics=NVML_GPM_METRIC_GRAPHICS_UTIL Gpm::sm=NVML_GPM_METRIC_SM_UTIL
        Gpm::occupancy=NVML_GPM_METRIC_SM_OCCUPANCY Gpm::integer=NVML_GPM_METRIC_INTEGER_UTIL
        Gpm::tensor=NVML_GPM_METRIC_ANY_TENSOR_UTIL Gpm::dram=NVML_GPM_METRIC_DRAM_BW_UTIL
        Gpm::fp64=NVML_GPM_METRIC_FP64_UTIL Gpm::fp32=NVML_GPM_METRIC_FP32_UTIL Gpm::fp16=NVML_GPM_METRIC_FP16_UTIL
        Gpm::pcie_transmit=NVML_GPM_METRIC_PCIE_TX_PER_SEC Gpm::pcie_receive=NVML_GPM_METRIC_PCIE_RX_PER_SEC
        Gpm::nvlink_receive=NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC
        Gpm::nvlink_transmit=NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC MemoryV2{}.version=nvmlMemory_v2
        GpmSupport{}.version=NVML_GPM_SUPPORT_VERSION GpmMetrics{}.version=NVML_GPM_METRICS_GET_VERSION""", [
        "PciInfo=nvmlPciInfo_t domain=domain bus=bus device=device",
        "Utilization=nvmlUtilization_t gpu=gpu memory=memory",
        "Memory=nvmlMemory_t total=total used=used", "MemoryV2=nvmlMemory_v2_t total=total used=used",
        "Process=nvmlProcessInfo_t pid=pid memory=usedGpuMemory",
        "FieldValue=nvmlFieldValue_t field=fieldId type=valueType status=nvmlReturn value=value",
        "GpmSupport=nvmlGpmSupport_t supported=isSupportedDevice",
        "GpmMetric=nvmlGpmMetric_t id=metricId status=nvmlReturn value=value",
        "GpmMetrics=nvmlGpmMetricsGet_t count=numMetrics first=sample1 second=sample2 metrics=metrics"],
        functions_named("nvml", "nvml_*.cpp"))


@once
def test_cupti_declarations(tmp_path):
    """Each structure has the header's members in order, and each is as large."""
    folder = cuda_header("cupti_pmsampling.h").parent
    headers = ["cupti_target.h", "cupti_profiler_target.h", "cupti_profiler_host.h", "cupti_pmsampling.h"]
    text = re.sub(r"//.*|/\*(?s:.*?)\*/", "", "".join((folder / name).read_text() for name in headers))
    checks = []
    ours = re.findall(r'struct (\w+) {\n.*"(\w+)";\n([^\0]*?)\n};', (SOURCES / "nvidia/cupti_api.h").read_text())
    for own, function, body in ours:
        real = re.search(rf"{function}\((\w+)", text)[1]
        theirs = re.findall(r"(\w+);", re.search(rf"{{([^{{}}]*)}}\s*{real};", text)[1])
        mine = re.findall(r"(\w+)(?:{}| = \w+);", body)
        for one, other in zip(mine, theirs):
            checks += [f"offsetof({own}, {one}) == offsetof({real}, {other})",
                       f"sizeof({own}::{one}) == sizeof({real}::{other})"]
        # A newer release may add members.
        last = theirs[len(mine) - 1]
        checks.append(f"{own}{{}}.size == offsetof({real}, {last}) + sizeof({real}::{last})")
    assert len(ours) > 20
    driver = cuda_header("cuda.h").parent
    check_declarations(tmp_path, [folder, driver], headers, "cupti", """
        out_of_memory=CUPTI_ERROR_OUT_OF_MEMORY hardware_busy=CUPTI_ERROR_HARDWARE_BUSY
        insufficient_privileges=CUPTI_ERROR_INSUFFICIENT_PRIVILEGES
        virtual_insufficient_privileges=CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES
        MetricType::ratio=CUPTI_METRIC_TYPE_RATIO MetricType::throughput=CUPTI_METRIC_TYPE_THROUGHPUT
        Profiler::sampling=CUPTI_PROFILER_TYPE_PM_SAMPLING
        trigger_by_time=CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL
        keep_oldest=CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_OLDEST
        stopped_as_image_full=CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL""", more=checks)


@once
def test_level_zero_declarations(tmp_path):
    check_declarations(tmp_path, [level_zero_headers()], ["zet_api.h"], "ze", """
        not_available=ZE_RESULT_ERROR_NOT_AVAILABLE uninitialized=ZE_RESULT_ERROR_UNINITIALIZED
        init_gpu_only=ZE_INIT_FLAG_GPU_ONLY MetricKind::timestamp=ZET_METRIC_TYPE_TIMESTAMP
        MetricKind::flag=ZET_METRIC_TYPE_FLAG MetricKind::ratio=ZET_METRIC_TYPE_RATIO
        MetricKind::raw=ZET_METRIC_TYPE_RAW ValueType::float64=ZET_VALUE_TYPE_FLOAT64
        ValueType::bool8=ZET_VALUE_TYPE_BOOL8""", [
        "DeviceProperties=ze_device_properties_t type=type name=name",
        "PciProperties=ze_pci_ext_properties_t domain=address function=address.function",
        "ContextDescription=ze_context_desc_t flags=flags",
        "GroupProperties=zet_metric_group_properties_t sampling=samplingType domain=domain",
        "MetricProperties=zet_metric_properties_t type=metricType unit=resultUnits",
        "StreamerDescription=zet_metric_streamer_desc_t period_ns=samplingPeriod",
        "TypedValue=zet_typed_value_t bits=value"], functions_named("zet?", "level_zero_*.cpp"))


def test_nvmls_stub_library(tmp_path):
    stub = vendor_file(CUDA, "lib*/stubs/libnvidia-ml.so")
    (tmp_path / "libnvidia-ml.so.1").symlink_to(stub)
    env = {**without_gpus(tmp_path), "LD_LIBRARY_PATH": str(tmp_path)}
    assert "driver is not loaded" in run_json("pm-gpu-metrics", env=env)["backends"][0]["reason"]
    assert "driver is not loaded" in measure("true", env=env).reason("gpu::device.power")
