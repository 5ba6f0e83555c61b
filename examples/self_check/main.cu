#include <kernfit.h>

#include <cstdio>

__device__ int answer;

int main() {
  // Without this line, a GPU that the build left out gives only "invalid device symbol".
  if (kernfit_preflight() != 0) return 1;

  const int value = 42;
  const cudaError_t outcome = cudaMemcpyToSymbol(answer, &value, sizeof value);
  std::puts(cudaGetErrorString(outcome));
  return outcome == cudaSuccess ? 0 : 2;
}
