#include <kernfit.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

__asm__(".pushsection .nv_fatbin, \"a\"\n.incbin \"" FATBIN "\"\n.popsection");

static const char* or_null(const char* word) {
  return strcmp(word, "-") == 0 ? NULL : word;
}

static void* check_on_a100(void* path) {
  kernfit_report* report = kernfit_check(path, "a100", NULL);
  void* result = kernfit_report_verdict(report) == KERNFIT_RUNS ? path : NULL;
  kernfit_report_free(report);
  return result;
}

static int count_awkward_failures(char* path) {
  for (int stream = 0; stream < 3; ++stream) close(stream);
  (void)signal(SIGCHLD, SIG_IGN);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, check_on_a100, path);
  int failures = 0;
  for (int i = 0; i < 4; ++i) {
    void* result = NULL;
    pthread_join(threads[i], &result);
    failures += result == NULL;
  }
  return failures;
}

int main(int argc, char** argv) {
  if (argc == 3) return count_awkward_failures(argv[2]);
  if (argc == 2 && strcmp(argv[1], "preflight") == 0) return kernfit_preflight();
  if (argc != 5) return fputs(kernfit_version(), stdout) < 0;
  kernfit_report* report = kernfit_check(or_null(argv[2]), or_null(argv[3]), or_null(argv[4]));
  printf("%d\f%s\f%s", kernfit_report_verdict(report), kernfit_report_text(report),
         kernfit_report_json(report));
  kernfit_report_free(report);
  return 0;
}
