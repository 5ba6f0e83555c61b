// Lets a CUDA program check itself before its first CUDA call. docs/reference/c-and-cmake.md is the
// manual.
//
// Each call runs kernfit, which this library holds, as a child process. So it loads no driver into
// the caller, and any thread may call it. Later releases only add to this file.
#ifndef KERNFIT_H
#define KERNFIT_H

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg): this is C

// From worst to best.
typedef enum kernfit_verdict {
  KERNFIT_ERROR = -1,  // there is no answer, and the text says why
  KERNFIT_FAILS = 0,
  KERNFIT_PARTIAL = 1,
  KERNFIT_UNKNOWN = 2,
  KERNFIT_JIT = 3,
  KERNFIT_RUNS = 4,
  KERNFIT_NO_GPU_CODE = 5
} kernfit_verdict;

typedef struct kernfit_report kernfit_report;

// If this program can start on none of this machine's GPUs, writes the diagnosis to standard error
// and returns 1. Otherwise, also when kernfit cannot tell, it is silent and returns 0.
int kernfit_preflight(void);

// As `kernfit check PATH --gpu GPU --driver DRIVER`. NULL stands for this program, and for this
// machine's GPUs and driver. Returns NULL only without memory, which the next four accept.
kernfit_report* kernfit_check(const char* path, const char* gpu, const char* driver);

// The worst over the GPUs.
kernfit_verdict kernfit_report_verdict(const kernfit_report* report);
// Both are never NULL, and last as long as the report. The JSON may be empty after an error.
const char* kernfit_report_text(const kernfit_report* report);
const char* kernfit_report_json(const kernfit_report* report);
void kernfit_report_free(kernfit_report* report);

// Such as "0.1.0".
const char* kernfit_version(void);

// NOLINTEND(modernize-use-using, modernize-redundant-void-arg)

#ifdef __cplusplus
}
#endif

#endif
