/* For LD_PRELOAD: makes the files of a made-up tree behave as a GPU driver's do.
 *   "!errno N"             fails to be read, with that errno
 *   "!watts N"             is an energy counter that, like i915's, widens a register only when read
 *   "!memory SIZE USED"    is a render node, which answers i915's and xe's queries for two tiles
 * The clock is five minutes ahead while the file STAND_IN_LATER exists. */
#define _GNU_SOURCE
#include <errno.h>
#include <i915_drm.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <xe_drm.h>

#define WRAP_US 400000

int clock_gettime(clockid_t clock, struct timespec* now) {
  const int status = syscall(SYS_clock_gettime, clock, now);
  const char* later = getenv("STAND_IN_LATER");
  if (clock == CLOCK_MONOTONIC && later && access(later, F_OK) == 0) now->tv_sec += 300;
  return status;
}

static long long accumulated_us(void) {
  static long long before, total;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const long long us = now.tv_sec * 1000000LL + now.tv_nsec / 1000;
  total += (us - before) % WRAP_US;
  before = us;
  return total;
}

ssize_t read(int fd, void* buffer, size_t size) {
  const ssize_t length = syscall(SYS_read, fd, buffer, size);
  char text[32] = "";
  int number = 0;
  if (length <= 0 || length >= (ssize_t)sizeof text) return length;
  memcpy(text, buffer, length);
  if (sscanf(text, "!errno %d", &number) == 1) return errno = number, -1;
  if (sscanf(text, "!watts %d", &number) == 1)
    return snprintf(buffer, size, "%lld\n", number * accumulated_us());
  return length;
}

static int query_i915(struct drm_i915_query* query, __u64 size, __u64 used) {
  struct drm_i915_query_item* item = (void*)query->items_ptr;
  struct drm_i915_query_memory_regions* answer = (void*)item->data_ptr;
  const int length = sizeof *answer + 3 * sizeof *answer->regions;
  if (query->num_items != 1 || query->flags || item->query_id != DRM_I915_QUERY_MEMORY_REGIONS ||
      item->flags || item->length < length || answer->num_regions)
    abort();
  item->length = length;
  for (; answer->num_regions < 3; ++answer->num_regions) {
    answer->regions[answer->num_regions] = (struct drm_i915_memory_region_info){
        .region = {answer->num_regions ? I915_MEMORY_CLASS_DEVICE : I915_MEMORY_CLASS_SYSTEM},
        .probed_size = size,
        .unallocated_size = size - used};
  }
  return 0;
}

static int query_xe(struct drm_xe_device_query* query, __u64 size, __u64 used) {
  struct drm_xe_query_mem_regions* answer = (void*)query->data;
  const __u32 length = sizeof *answer + 3 * sizeof *answer->mem_regions;
  if (query->query != DRM_XE_DEVICE_QUERY_MEM_REGIONS || query->extensions) abort();
  if (query->size == 0) return query->size = length, 0;
  if (query->size != length) return errno = EINVAL, -1;
  answer->num_mem_regions = 3;
  for (int i = 0; i < 3; ++i) {
    answer->mem_regions[i] = (struct drm_xe_mem_region){
        .mem_class = i ? DRM_XE_MEM_REGION_CLASS_VRAM : DRM_XE_MEM_REGION_CLASS_SYSMEM,
        .total_size = size,
        .used = used};
  }
  return 0;
}

int ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  char text[64] = "";
  unsigned long long size = 0, used = 0;
  if ((request != DRM_IOCTL_I915_QUERY && request != DRM_IOCTL_XE_DEVICE_QUERY) ||
      pread(fd, text, sizeof text - 1, 0) <= 0 ||
      sscanf(text, "!memory %llu %llu", &size, &used) != 2)
    return syscall(SYS_ioctl, fd, request, argument);
  return request == DRM_IOCTL_I915_QUERY ? query_i915(argument, size, used)
                                         : query_xe(argument, size, used);
}
