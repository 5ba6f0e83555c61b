// Runs the kernfit that the library holds.
#pragma once

#include <stdbool.h>

// Where the child is to write its JSON.
#define REPORT_PATH "/proc/self/fd/3"

// The texts are the caller's to free, and NULL if there was no memory.
struct child_output {
  char* text;  // standard output and standard error
  char* json;
};

// False, with errno set, if it cannot be started.
bool run_child(const char* const* arguments, struct child_output* output);
