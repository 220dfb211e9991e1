/* What the C and C++ clients share: a check, and work whose page faults are known. */
#pragma once

/* NOLINTBEGIN: this header is C. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static inline void check(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s does not hold\n", line, condition);
  exit(1);
}

static inline void touch_1000_pages(void) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE), size = 1000 * page;
  char* memory = (char*)mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += page) ((volatile char*)memory)[at] = 1;
  munmap(memory, size);
}

/* Code that runs for the first time adds a few faults of its own. */
static inline int is_1000_faults(double faults) { return faults >= 1000 && faults <= 1050; }
/* NOLINTEND */
