/* A Level Zero driver with two devices, for the real loader. It aborts on a call that the
 * specification forbids. Each stream gives the same two reports. STAND_IN_ZE names a fault.
 * tests/support/gpus.py adds the tables that it leaves empty. */
#include <level_zero/ze_ddi.h>
#include <level_zero/zet_ddi.h>
#include <stdlib.h>
#include <string.h>

#define INSIST(holds)      \
  do {                     \
    if (!(holds)) abort(); \
  } while (0)
#define OK ZE_RESULT_SUCCESS
#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct Group {
  const char* name;
  uint32_t sampling;
} groups[] = {{"ComputeBasic", ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED},
              {"ComputeBasic", ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED},
              {"MemProfile", ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED}};
static struct Metric {
  const char *name, *unit;
  zet_metric_type_t type;
  zet_value_type_t value;
  double reports[2];
} metrics[] = {
    {"GpuTime", "ns", ZET_METRIC_TYPE_DURATION, ZET_VALUE_TYPE_UINT64, {1e6, 3e6}},
    {"EuActive", "percent", ZET_METRIC_TYPE_DURATION, ZET_VALUE_TYPE_FLOAT32, {100, 20}},
    {"AvgGpuCoreFrequencyMHz", "MHz", ZET_METRIC_TYPE_EVENT, ZET_VALUE_TYPE_UINT32, {1000, 1400}},
    {"GtiReadThroughput", "bytes", ZET_METRIC_TYPE_THROUGHPUT, ZET_VALUE_TYPE_UINT64, {64, 128}}};
static struct Device {
  struct Group* active;
  int streaming, unread;
} devices[2];
static int driver, context, metrics_enabled;

static int fault(const char* name) {
  return getenv("STAND_IN_ZE") && strcmp(getenv("STAND_IN_ZE"), name) == 0;
}

static ze_result_t list(uint32_t* count, void* out, void* first, size_t size, uint32_t total) {
  if (*count == 0 || *count > total) *count = total;
  for (uint32_t i = 0; out && i < *count; ++i) ((void**)out)[i] = (char*)first + i * size;
  return OK;
}

static ze_result_t init(ze_init_flags_t flags) {
  metrics_enabled = getenv("ZET_ENABLE_METRICS") != NULL;
  return OK;
}
static ze_result_t get_drivers(uint32_t* count, ze_driver_handle_t* out) {
  return list(count, out, &driver, 0, 1);
}
static ze_result_t get_devices(ze_driver_handle_t owner, uint32_t* count, ze_device_handle_t* out) {
  return list(count, out, devices, sizeof *devices, COUNT(devices));
}
static ze_result_t describe_device(ze_device_handle_t device, ze_device_properties_t* out) {
  INSIST(out->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
  *out = (ze_device_properties_t){.type = ZE_DEVICE_TYPE_GPU, .name = "Stand-in Arc"};
  return OK;
}
static ze_result_t locate(ze_device_handle_t device, ze_pci_ext_properties_t* out) {
  INSIST(out->stype == ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES);
  *out = (ze_pci_ext_properties_t){.address.bus = 3 + ((struct Device*)device - devices)};
  return OK;
}
static ze_result_t create(ze_driver_handle_t owner, const ze_context_desc_t* about,
                          ze_context_handle_t* out) {
  INSIST(about->stype == ZE_STRUCTURE_TYPE_CONTEXT_DESC);
  *out = (ze_context_handle_t)&context;
  return OK;
}
static ze_result_t destroy(ze_context_handle_t handle) { return OK; }
static ze_result_t get_groups(zet_device_handle_t device, uint32_t* count,
                              zet_metric_group_handle_t* out) {
  return list(count, out, groups, sizeof *groups, metrics_enabled ? COUNT(groups) : 0);
}
static ze_result_t describe_group(zet_metric_group_handle_t handle,
                                  zet_metric_group_properties_t* out) {
  INSIST(out->stype == ZET_STRUCTURE_TYPE_METRIC_GROUP_PROPERTIES);
  const struct Group* group = (struct Group*)handle;
  *out = (zet_metric_group_properties_t){.description = "A group",
                                         .samplingType = group->sampling,
                                         .domain = 1,
                                         .metricCount = COUNT(metrics)};
  strcpy(out->name, group->name);
  return OK;
}
static ze_result_t get_metrics(zet_metric_group_handle_t group, uint32_t* count,
                               zet_metric_handle_t* out) {
  return list(count, out, metrics, sizeof *metrics, COUNT(metrics));
}
static ze_result_t describe_metric(zet_metric_handle_t handle, zet_metric_properties_t* out) {
  INSIST(out->stype == ZET_STRUCTURE_TYPE_METRIC_PROPERTIES);
  const struct Metric* metric = (struct Metric*)handle;
  *out = (zet_metric_properties_t){
      .description = "A metric", .metricType = metric->type, .resultType = metric->value};
  strcpy(out->name, metric->name);
  strcpy(out->resultUnits, metric->unit);
  return OK;
}
static ze_result_t activate(zet_context_handle_t owner, zet_device_handle_t handle, uint32_t count,
                            zet_metric_group_handle_t* chosen) {
  struct Device* device = (struct Device*)handle;
  INSIST(count <= 1 && !device->streaming);
  device->active = count ? (struct Group*)*chosen : NULL;
  return OK;
}
static ze_result_t open_stream(zet_context_handle_t owner, zet_device_handle_t handle,
                               zet_metric_group_handle_t group, zet_metric_streamer_desc_t* about,
                               ze_event_handle_t event, zet_metric_streamer_handle_t* out) {
  struct Device* device = (struct Device*)handle;
  INSIST(about->stype == ZET_STRUCTURE_TYPE_METRIC_STREAMER_DESC && about->samplingPeriod > 0);
  INSIST(device->active == (struct Group*)group && device->active != groups && !device->streaming);
  if (fault("forbidden")) return ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS;
  if (fault("slow")) about->samplingPeriod = 4000000000;
  device->streaming = device->unread = 1;
  *out = (zet_metric_streamer_handle_t)device;
  return OK;
}
static ze_result_t close_stream(zet_metric_streamer_handle_t stream) {
  INSIST(((struct Device*)stream)->streaming--);
  return OK;
}
static ze_result_t read_stream(zet_metric_streamer_handle_t stream, uint32_t most, size_t* size,
                               uint8_t* raw) {
  struct Device* device = (struct Device*)stream;
  INSIST(device->streaming);
  if (fault("lost")) return ZE_RESULT_ERROR_DEVICE_LOST;
  if (*size == 0) return *size = 4096, OK;
  *size = device->unread ? 2 : 0;
  device->unread = 0;
  return fault("dropped") ? ZE_RESULT_WARNING_DROPPED_DATA : OK;
}
static ze_result_t calculate(zet_metric_group_handle_t group,
                             zet_metric_group_calculation_type_t type, size_t size,
                             const uint8_t* raw, uint32_t* count, zet_typed_value_t* values) {
  INSIST(size == 2 && type == ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES);
  /* Like a real driver's, the first answer is only an upper bound. */
  if (*count == 0) return *count = 3 * COUNT(metrics), OK;
  *count = 2 * COUNT(metrics);
  for (uint32_t i = 0; i < *count; ++i) {
    const struct Metric* metric = &metrics[i % COUNT(metrics)];
    const double number = metric->reports[i / COUNT(metrics)];
    values[i] = (zet_typed_value_t){metric->value, {.ui64 = UINT64_MAX}};
    if (metric->value == ZET_VALUE_TYPE_UINT64) values[i].value.ui64 = number;
    if (metric->value == ZET_VALUE_TYPE_UINT32) values[i].value.ui32 = number;
    if (metric->value == ZET_VALUE_TYPE_FLOAT32) values[i].value.fp32 = number;
  }
  return OK;
}

#define TABLE(name, type, ...)                                             \
  ze_result_t name##ProcAddrTable(ze_api_version_t version, type* table) { \
    return *table = (type){__VA_ARGS__}, OK;                               \
  }
TABLE(zeGetGlobal, ze_global_dditable_t, .pfnInit = init)
TABLE(zeGetDriver, ze_driver_dditable_t, .pfnGet = get_drivers)
TABLE(zeGetDevice, ze_device_dditable_t, .pfnGet = get_devices, .pfnGetProperties = describe_device,
      .pfnPciGetPropertiesExt = locate)
TABLE(zeGetContext, ze_context_dditable_t, .pfnCreate = create, .pfnDestroy = destroy)
TABLE(zetGetContext, zet_context_dditable_t, .pfnActivateMetricGroups = activate)
TABLE(zetGetMetricGroup, zet_metric_group_dditable_t, .pfnGet = get_groups,
      .pfnGetProperties = describe_group, .pfnCalculateMetricValues = calculate)
TABLE(zetGetMetric, zet_metric_dditable_t, .pfnGet = get_metrics,
      .pfnGetProperties = describe_metric)
TABLE(zetGetMetricStreamer, zet_metric_streamer_dditable_t, .pfnOpen = open_stream,
      .pfnClose = close_stream, .pfnReadData = read_stream)
