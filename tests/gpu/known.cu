// GPU work of known size: "copy BYTES TIMES", or "fma ITERATIONS TIMES" on 2^20 threads.
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int blocks = 4096;
constexpr int threads = 256;

__global__ void copy(const uint4* from, uint4* to, size_t count) {
  for (size_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads)
    to[i] = from[i];
}

__global__ void fma_loop(float* out, float factor, long iterations) {
  float value = threadIdx.x;
#pragma unroll 256
  for (long i = 0; i < iterations; ++i) value = fmaf(value, factor, factor);
  out[blockIdx.x * threads + threadIdx.x] = value;
}

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "known: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const bool copies = std::strcmp(argv[1], "copy") == 0;
  const long size = std::atol(argv[2]);
  void* from = nullptr;
  void* to = nullptr;
  require(cudaMalloc(&to, copies ? size : blocks * threads * sizeof(float)));
  if (copies) require(cudaMalloc(&from, size));
  for (long left = std::atol(argv[3]); left > 0; --left) {
    if (copies) {
      copy<<<blocks, threads>>>(static_cast<uint4*>(from), static_cast<uint4*>(to), size / 16);
    } else {
      fma_loop<<<blocks, threads>>>(static_cast<float*>(to), 0.5F, size);
    }
  }
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
}
