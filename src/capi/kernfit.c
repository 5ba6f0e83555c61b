#pragma GCC visibility push(default)
#include "capi/kernfit.h"
#pragma GCC visibility pop

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capi/child.h"

struct kernfit_report {
  struct child_output output;
};

// The JSON is that of this very build, so its layout is known: the indent tells a key's depth, and
// no string holds a line break.
#define WHOLE_VERDICT "\n  \"verdict\": "
#define TARGETS_VERDICT "\n      \"verdict\": "

static kernfit_verdict verdict_at(const char* value) {
  static const char* const names[] = {"\"fails\"", "\"partial\"", "\"unknown\"",
                                      "\"jit\"",   "\"runs\"",    "\"no-gpu-code\""};
  for (kernfit_verdict each = KERNFIT_FAILS; each <= KERNFIT_NO_GPU_CODE; ++each) {
    if (strncmp(value, names[each], strlen(names[each])) == 0) return each;
  }
  return KERNFIT_ERROR;
}

static bool fails_on_every_gpu(const kernfit_report* report) {
  for (const char* key = strstr(kernfit_report_json(report), TARGETS_VERDICT); key != NULL;
       key = strstr(key + 1, TARGETS_VERDICT)) {
    if (verdict_at(key + strlen(TARGETS_VERDICT)) != KERNFIT_FAILS) return false;
  }
  return kernfit_report_verdict(report) == KERNFIT_FAILS;
}

// Its real name serves the report, and the $ORIGIN in its search path.
static bool find_own_program(char* path, size_t size) {
  const ssize_t length = readlink("/proc/self/exe", path, size - 1);
  path[length > 0 ? length : 0] = '\0';
  return length > 0;
}

kernfit_report* kernfit_check(const char* path, const char* gpu, const char* driver) {
  kernfit_report* report = calloc(1, sizeof *report);
  if (report == NULL) return NULL;
  char own[PATH_MAX];
  const char* arguments[13] = {"kernfit",     "check",    "--here",
                               "--preflight", "--report", REPORT_PATH};
  const char** next = arguments + 6;
  if (gpu != NULL) {
    *next++ = "--gpu";
    *next++ = gpu;
  }
  if (driver != NULL) {
    *next++ = "--driver";
    *next++ = driver;
  }
  *next++ = "--";
  *next = path != NULL ? path : own;
  const bool has_run =
      (path != NULL || find_own_program(own, sizeof own)) && run_child(arguments, &report->output);
  if (!has_run && asprintf(&report->output.text, "kernfit: cannot start: %m\n") < 0)
    report->output.text = NULL;
  return report;
}

int kernfit_preflight(void) {
  kernfit_report* report = kernfit_check(NULL, NULL, NULL);
  const bool fails = fails_on_every_gpu(report);
  if (fails) (void)fputs(kernfit_report_text(report), stderr);
  kernfit_report_free(report);
  return fails ? 1 : 0;
}

kernfit_verdict kernfit_report_verdict(const kernfit_report* report) {
  const char* key = strstr(kernfit_report_json(report), WHOLE_VERDICT);
  return key != NULL ? verdict_at(key + strlen(WHOLE_VERDICT)) : KERNFIT_ERROR;
}

const char* kernfit_report_text(const kernfit_report* report) {
  if (report == NULL || report->output.text == NULL) return "kernfit: out of memory\n";
  return *report->output.text != '\0' ? report->output.text
                                      : "kernfit: it ended without an answer\n";
}

const char* kernfit_report_json(const kernfit_report* report) {
  return report != NULL && report->output.json != NULL ? report->output.json : "";
}

void kernfit_report_free(kernfit_report* report) {
  if (report == NULL) return;
  free(report->output.text);
  free(report->output.json);
  free(report);
}

const char* kernfit_version(void) {
  return KERNFIT_VERSION;
}
