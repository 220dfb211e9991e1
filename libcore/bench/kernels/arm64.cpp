// The kernels for arm64. The arguments arrive in x0 to x3, and v8 to v15 are the caller's.
#include "bench/kernels/kernels.h"

#ifdef __aarch64__

#include <sys/prctl.h>

#include <bit>

asm(R"(
.arch_extension sve

.macro pm_begin name
  .globl pm_kernel_\name
  .hidden pm_kernel_\name
  .type pm_kernel_\name, %function
  .p2align 6
pm_kernel_\name:
  .cfi_startproc
  hint 34  // bti c
.endm

.macro pm_loop
  .p2align 6
1:
.endm

.macro pm_end name
  subs x0, x0, 1
  b.ne 1b
  ret
  .cfi_endproc
  .size pm_kernel_\name, . - pm_kernel_\name
.endm

// A linear congruential generator in x8, whose top bits no predictor or prefetcher can learn.
.macro pm_seed
  mov x8, 1
  mov x10, 1
  mov x9, 0x7f2d
  movk x9, 0x4c95, lsl 16
  movk x9, 0xf42d, lsl 32
  movk x9, 0x5851, lsl 48
.endm
.macro pm_random
  madd x8, x8, x9, x10
.endm

.pushsection .text.pm_kernels, "ax", %progbits

pm_begin instructions
  pm_loop
  .rept 7
    add x4, x4, x0
    eor x5, x5, x0
  .endr
pm_end instructions

pm_begin branches
  pm_loop
  .rept 3
    cbz x0, 2f
    cbnz x0, 2f
    brk 0
    brk 0
2:
  .endr
  b 2f
  brk 0
2:
pm_end branches

pm_begin coin
  pm_seed
  pm_loop
  pm_random
  tbnz x8, 63, 2f
  add x4, x4, 1
2:
pm_end coin

// The no-ops fill a wrong path's slots without waiting for an execution unit.
pm_begin slow_coin
  pm_seed
  pm_loop
  .rept 8
    pm_random
  .endr
  tbnz x8, 63, 2f
  add x4, x4, 1
2:
  .rept 12
    nop
  .endr
pm_end slow_coin

pm_begin chain
  pm_seed
  pm_loop
  .rept 16
    mul x8, x8, x9
  .endr
pm_end chain

// The addresses are apart, so that no core joins two accesses into one.
pm_begin loads
  pm_loop
  .irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    ldr x4, [x1, \i*128]
  .endr
pm_end loads

pm_begin stores
  pm_loop
  .irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    str x0, [x1, \i*128]
  .endr
pm_end stores

pm_begin scatter
  pm_seed
  pm_loop
  pm_random
  umulh x4, x8, x2
  mul x4, x4, x3
  ldr x4, [x1, x4]
  // This adds nothing, but only once the load has ended.
  add x8, x8, x4
  sub x8, x8, x4
pm_end scatter

pm_begin touch
  mov w4, 1
  pm_loop
  strb w4, [x1]
  add x1, x1, x3
pm_end touch

pm_begin read_128
  add x2, x1, x2
1:
  mov x4, x1
  .p2align 6
2:
  .irp i, 0,1,2,3
    ldp q0, q1, [x4, \i*64]
    ldp q2, q3, [x4, \i*64+32]
  .endr
  add x4, x4, 256
  cmp x4, x2
  b.lo 2b
pm_end read_128

pm_begin read_sve
  ptrue p0.b
  add x2, x1, x2
1:
  mov x4, x1
  .p2align 6
2:
  .irp i, 0,1,2,3,4,5,6,7
    ld1d {z\i\().d}, p0/z, [x4, #\i, mul vl]
  .endr
  addvl x4, x4, 8
  cmp x4, x2
  b.lo 2b
pm_end read_sve

// `reg` and `lanes` stand around a register's number, as in v0.2d. The scalar form has no lanes.
.macro pm_one reg, i, lanes
  fmov \reg\i\lanes, #1.0
.endm
.macro pm_add_mul op, reg, i, lanes
  \op \reg\i\lanes, \reg\i\lanes, \reg\()31\lanes
.endm
.macro pm_fma reg, i, lanes
  .ifb \lanes
    fmadd \reg\()\i, \reg\()30, \reg\()31, \reg\()\i
  .else
    .ifc \reg,z
      fmla z\i\lanes, p0/m, z30\lanes, z31\lanes
    .else
      fmla v\i\lanes, v30\lanes, v31\lanes
    .endif
  .endif
.endm

// Twenty-two independent chains hide the latency of four units of five cycles. Operands of one
// neither overflow nor become denormal.
.macro pm_flops name, fma, reg, lanes
pm_begin \name
  .ifc \reg,z
    ptrue p0.b
  .endif
  .irp i, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    pm_one \reg, \i, \lanes
  .endr
  pm_loop
  .rept 2
    .if \fma
      .irp i, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29
        pm_fma \reg, \i, \lanes
      .endr
    .else
      .irp i, 0,2,4,6,16,18,20,22,24,26,28
        pm_add_mul fadd, \reg, \i, \lanes
      .endr
      .irp i, 1,3,5,7,17,19,21,23,25,27,29
        pm_add_mul fmul, \reg, \i, \lanes
      .endr
    .endif
  .endr
pm_end \name
.endm

.macro pm_width name, reg, lanes
  pm_flops \name, 0, \reg, \lanes
  pm_flops \name\()_fma, 1, \reg, \lanes
.endm

pm_width sp_scalar, s
pm_width dp_scalar, d
pm_width sp_128, v, .4s
pm_width dp_128, v, .2d
pm_width sp_sve, z, .s
pm_width dp_sve, z, .d

.popsection
)");

namespace pm {

extern "C" KernelCode pm_kernel_instructions, pm_kernel_branches, pm_kernel_coin, pm_kernel_loads,
    pm_kernel_stores, pm_kernel_scatter, pm_kernel_touch, pm_kernel_slow_coin, pm_kernel_chain,
    pm_kernel_read_128, pm_kernel_read_sve, pm_kernel_sp_scalar, pm_kernel_sp_scalar_fma,
    pm_kernel_dp_scalar, pm_kernel_dp_scalar_fma, pm_kernel_sp_128, pm_kernel_sp_128_fma,
    pm_kernel_dp_128, pm_kernel_dp_128_fma, pm_kernel_sp_sve, pm_kernel_sp_sve_fma,
    pm_kernel_dp_sve, pm_kernel_dp_sve_fma;

namespace {

Kernels arm64_kernels() {
  const int sve = ::prctl(PR_SVE_GET_VL);
  const std::uint64_t sve_bytes = sve < 0 ? 16 : sve & PR_SVE_VL_LEN_MASK;

  Kernels kernels{pm_kernel_instructions, pm_kernel_branches,  pm_kernel_coin,
                  pm_kernel_loads,        pm_kernel_stores,    pm_kernel_scatter,
                  pm_kernel_touch,        pm_kernel_slow_coin, pm_kernel_chain};
  const auto add = [&](Precision precision, const char* width, std::uint64_t lanes,
                       const std::string& missing, KernelCode* plain, KernelCode* fused) {
    constexpr std::uint64_t instructions = 44;
    kernels.flops.push_back({plain, precision, width, false, instructions * lanes, missing});
    kernels.flops.push_back({fused, precision, width, true, 2 * instructions * lanes, missing});
  };
  const std::string no_sve = sve < 0 ? "SVE" : "";
  add(Precision::dp, "scalar", 1, "", pm_kernel_dp_scalar, pm_kernel_dp_scalar_fma);
  add(Precision::dp, "128", 2, "", pm_kernel_dp_128, pm_kernel_dp_128_fma);
  add(Precision::dp, "sve", sve_bytes / 8, no_sve, pm_kernel_dp_sve, pm_kernel_dp_sve_fma);
  add(Precision::sp, "scalar", 1, "", pm_kernel_sp_scalar, pm_kernel_sp_scalar_fma);
  add(Precision::sp, "128", 4, "", pm_kernel_sp_128, pm_kernel_sp_128_fma);
  add(Precision::sp, "sve", sve_bytes / 4, no_sve, pm_kernel_sp_sve, pm_kernel_sp_sve_fma);
  kernels.vectors = {
      {"neon", "128", true, true, pm_kernel_read_128},
      {"sve", "sve", true, sve >= 0 && std::has_single_bit(sve_bytes), pm_kernel_read_sve}};
  // SVE is the better choice only where it is wider.
  if (sve_bytes == 16) std::swap(kernels.vectors[0], kernels.vectors[1]);
  return kernels;
}

}  // namespace

const Kernels& native_kernels() {
  static const Kernels kernels = arm64_kernels();
  return kernels;
}

}  // namespace pm

#endif
