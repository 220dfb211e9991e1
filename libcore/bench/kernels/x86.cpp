// The kernels for x86-64. The arguments arrive in rdi, rsi, rdx and rcx.
#include "bench/kernels/kernels.h"

#ifdef __x86_64__

asm(R"(
.macro pm_begin name
  .globl pm_kernel_\name
  .hidden pm_kernel_\name
  .type pm_kernel_\name, @function
  .p2align 6
pm_kernel_\name:
  .cfi_startproc
  endbr64
.endm

.macro pm_loop
  .p2align 6
1:
.endm

# Dirty upper halves of the vector registers would slow the caller's SSE code.
.macro pm_end name, avx=0
  dec %rdi
  jnz 1b
  .if \avx
    vzeroupper
  .endif
  ret
  .cfi_endproc
  .size pm_kernel_\name, . - pm_kernel_\name
.endm

# A linear congruential generator in r8, whose top bits no predictor or prefetcher can learn.
.macro pm_seed
  mov $1, %r8d
  movabs $6364136223846793005, %r9
.endm
.macro pm_random
  imul %r9, %r8
  inc %r8
.endm

# Operands of one neither overflow nor become denormal.
.pushsection .rodata.pm_kernels, "a", @progbits
  .p2align 6
.Lpm_ones_s:
  .rept 16
    .float 1
  .endr
.Lpm_ones_d:
  .rept 8
    .double 1
  .endr
.popsection

.pushsection .text.pm_kernels, "ax", @progbits

pm_begin instructions
  pm_loop
  .rept 7
    add %rdi, %rax
    xor %rdi, %rdx
  .endr
pm_end instructions

pm_begin branches
  pm_loop
  test %rdi, %rdi
  .rept 3
    jz 2f
    jnz 2f
    ud2
    .p2align 4, 0xcc
2:
  .endr
  jmp 2f
  ud2
2:
pm_end branches

pm_begin coin
  pm_seed
  pm_loop
  pm_random
  js 2f
  inc %rax
2:
pm_end coin

# The no-ops fill a wrong path's slots without waiting for an execution unit.
pm_begin slow_coin
  pm_seed
  pm_loop
  .rept 6
    pm_random
  .endr
  js 2f
  inc %rax
2:
  .rept 12
    nop
  .endr
pm_end slow_coin

pm_begin chain
  pm_seed
  pm_loop
  .rept 16
    imul %r9, %r8
  .endr
pm_end chain

pm_begin loads
  pm_loop
  .irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    mov \i*128(%rsi), %rax
  .endr
pm_end loads

pm_begin stores
  pm_loop
  .irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    mov %rdi, \i*128(%rsi)
  .endr
pm_end stores

pm_begin scatter
  mov %rdx, %r10
  pm_seed
  pm_loop
  pm_random
  mov %r8, %rax
  mul %r10
  imul %rcx, %rdx
  mov (%rsi,%rdx), %rax
  # This adds nothing, but only once the load has ended.
  add %rax, %r8
  sub %rax, %r8
pm_end scatter

pm_begin touch
  pm_loop
  movb $1, (%rsi)
  add %rcx, %rsi
pm_end touch

.macro pm_read name, move, reg, bytes, avx
pm_begin \name
  add %rsi, %rdx
1:
  mov %rsi, %rax
  .p2align 6
2:
  .irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    \move \i*\bytes(%rax), %\reg\()\i
  .endr
  add $16*\bytes, %rax
  cmp %rdx, %rax
  jb 2b
pm_end \name, \avx
.endm

pm_read read_128, movaps, xmm, 16, 0
pm_read read_256, vmovaps, ymm, 32, 1
pm_read read_512, vmovaps, zmm, 64, 1

.macro pm_add_mul op, reg, avx, i
  .if \avx
    v\op %\reg\()15, %\reg\()\i, %\reg\()\i
  .else
    \op %\reg\()15, %\reg\()\i
  .endif
.endm

# Fourteen independent chains hide the latency of two units of up to seven cycles.
.macro pm_flops name, packing, type, reg, avx, fma
pm_begin \name
  .irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    .if \avx
      vmovaps .Lpm_ones_\type(%rip), %\reg\()\i
    .else
      movaps .Lpm_ones_\type(%rip), %\reg\()\i
    .endif
  .endr
  pm_loop
  .rept 2
    .if \fma
      .irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13
        vfmadd231\packing\type %\reg\()14, %\reg\()15, %\reg\()\i
      .endr
    .else
      .irp i, 0,2,4,6,8,10,12
        pm_add_mul add\packing\type, \reg, \avx, \i
      .endr
      .irp i, 1,3,5,7,9,11,13
        pm_add_mul mul\packing\type, \reg, \avx, \i
      .endr
    .endif
  .endr
pm_end \name, \avx
.endm

.macro pm_width width, packing, reg, avx
  pm_flops sp_\width, \packing, s, \reg, \avx, 0
  pm_flops dp_\width, \packing, d, \reg, \avx, 0
  pm_flops sp_\width\()_fma, \packing, s, \reg, 1, 1
  pm_flops dp_\width\()_fma, \packing, d, \reg, 1, 1
.endm

pm_width scalar, s, xmm, 0
pm_width 128, p, xmm, 0
pm_width 256, p, ymm, 1
pm_width 512, p, zmm, 1

.popsection
)");

namespace pm {

extern "C" KernelCode pm_kernel_instructions, pm_kernel_branches, pm_kernel_coin, pm_kernel_loads,
    pm_kernel_stores, pm_kernel_scatter, pm_kernel_touch, pm_kernel_slow_coin, pm_kernel_chain,
    pm_kernel_read_128, pm_kernel_read_256, pm_kernel_read_512, pm_kernel_sp_scalar,
    pm_kernel_sp_scalar_fma, pm_kernel_dp_scalar, pm_kernel_dp_scalar_fma, pm_kernel_sp_128,
    pm_kernel_sp_128_fma, pm_kernel_dp_128, pm_kernel_dp_128_fma, pm_kernel_sp_256,
    pm_kernel_sp_256_fma, pm_kernel_dp_256, pm_kernel_dp_256_fma, pm_kernel_sp_512,
    pm_kernel_sp_512_fma, pm_kernel_dp_512, pm_kernel_dp_512_fma;

namespace {

Kernels x86_kernels() {
  // These also ask whether the operating system saves the registers.
  const auto avx = static_cast<bool>(__builtin_cpu_supports("avx"));
  const auto avx2 = static_cast<bool>(__builtin_cpu_supports("avx2"));
  const auto fma = static_cast<bool>(__builtin_cpu_supports("fma"));
  const auto avx512 = static_cast<bool>(__builtin_cpu_supports("avx512f"));

  Kernels kernels{pm_kernel_instructions, pm_kernel_branches,  pm_kernel_coin,
                  pm_kernel_loads,        pm_kernel_stores,    pm_kernel_scatter,
                  pm_kernel_touch,        pm_kernel_slow_coin, pm_kernel_chain};
  const auto add = [&](Precision precision, const char* width, std::uint64_t lanes,
                       const std::string& missing, KernelCode* plain, KernelCode* fused) {
    constexpr std::uint64_t instructions = 28;
    kernels.flops.push_back({plain, precision, width, false, instructions * lanes, missing});
    kernels.flops.push_back({fused, precision, width, true, 2 * instructions * lanes,
                             missing.empty() && !fma ? "FMA" : missing});
  };
  const std::string no_avx = avx ? "" : "AVX";
  const std::string no_avx512 = avx512 ? "" : "AVX-512";
  add(Precision::dp, "scalar", 1, "", pm_kernel_dp_scalar, pm_kernel_dp_scalar_fma);
  add(Precision::dp, "128", 2, "", pm_kernel_dp_128, pm_kernel_dp_128_fma);
  add(Precision::dp, "256", 4, no_avx, pm_kernel_dp_256, pm_kernel_dp_256_fma);
  add(Precision::dp, "512", 8, no_avx512, pm_kernel_dp_512, pm_kernel_dp_512_fma);
  add(Precision::sp, "scalar", 1, "", pm_kernel_sp_scalar, pm_kernel_sp_scalar_fma);
  add(Precision::sp, "128", 4, "", pm_kernel_sp_128, pm_kernel_sp_128_fma);
  add(Precision::sp, "256", 8, no_avx, pm_kernel_sp_256, pm_kernel_sp_256_fma);
  add(Precision::sp, "512", 16, no_avx512, pm_kernel_sp_512, pm_kernel_sp_512_fma);
  kernels.vectors = {{"sse2", "128", false, true, pm_kernel_read_128},
                     {"avx", "256", fma && !avx2, avx, pm_kernel_read_256},
                     {"avx2", "256", true, avx2 && fma, pm_kernel_read_256},
                     {"avx512", "512", true, avx512 && fma, pm_kernel_read_512}};
  return kernels;
}

}  // namespace

const Kernels& native_kernels() {
  static const Kernels kernels = x86_kernels();
  return kernels;
}

}  // namespace pm

#endif
