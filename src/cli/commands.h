// The commands. Each calls the engine, prints its report, and returns the exit code.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/subjects.h"
#include "os/file.h"
#include "report/terminal.h"

namespace kernfit::cli {

inline constexpr int kExitFine = 0;
inline constexpr int kExitFails = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitUnknown = 3;

struct Options {
  engine::SubjectOptions subjects;
  engine::TargetOptions targets;
  std::string config;
  std::string tool;
  std::vector<std::string> command;
  std::string report;
  std::optional<std::string> data;
  std::string topic;
  std::map<std::string, std::string> usages;  // for `help`: by command
  std::string log = "-";
  std::string format = "text";
  std::chrono::seconds driver_timeout{10};
  std::chrono::seconds verify_timeout{60};
  bool json = false;
  bool verbose = false;
  bool strict = false;
  bool kernels = false;
  bool write = false;
  bool preflight = false;
};

struct Invocation {
  Options options;
  report::TextStyle style;
  engine::Context context;
};

int run_check(const Invocation& invocation);
int run_inspect(const Invocation& invocation);
int run_explain(const Invocation& invocation);
int run_fix(const Invocation& invocation);
int run_flags(const Invocation& invocation);
int run_command(const Invocation& invocation);
int run_verify(const Invocation& invocation);
int run_diff(const Invocation& invocation);
int run_matrix(const Invocation& invocation);
int run_host(const Invocation& invocation);
int run_help(const Invocation& invocation);
int run_schema(const Invocation& invocation);
int run_version(const Invocation& invocation);

int exit_code_for(Verdict verdict);
void print(const std::string& text);
void print_error(const std::string& message);
// The file of --report; not open without that option. Both throw UsageError.
os::File open_report(const Options& options);
void save_report(const os::File& file, const std::string& json, const Options& options);

// Prints those of the files that the user named. True if there were any.
bool print_unreadable_subjects(const std::vector<Unreadable>& files);
// Prints them all, and gives the exit code of a listing that lacks them.
int finish_listing(const std::vector<Unreadable>& files);

}  // namespace kernfit::cli
