// The commands, and the little that they share. Each returns its exit code.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/gate.h"
#include "knowledge/knowledge.h"
#include "model/cluster.h"
#include "model/host.h"
#include "model/stack.h"
#include "os/descriptor.h"
#include "report/terminal.h"
#include "subjects/project/project.h"
#include "subjects/subjects.h"

namespace kernfit::cli {

inline constexpr int kExitFine = 0;
inline constexpr int kExitFails = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitUnknown = 3;

struct Options {
  std::vector<std::string> subjects;
  std::optional<std::string> python;
  std::optional<std::string> only;
  std::vector<std::string> gpus;
  std::vector<std::string> inventories;
  std::string config;
  std::optional<std::string> driver;
  std::optional<std::string> platform;
  std::vector<std::string> build_args;
  std::vector<std::string> extras;
  std::string toolkit;
  std::string python_version;
  std::string tool;
  std::vector<std::string> command;
  std::string report;
  std::optional<std::string> data;
  std::string topic;
  std::map<std::string, std::string> usages;  // for `help`: by command
  std::string log = "-";
  std::string format = "text";
  int driver_timeout_seconds = 10;
  int network_timeout_seconds = 10;
  int verify_timeout_seconds = 60;
  bool json = false;
  bool verbose = false;
  bool strict = false;
  bool kernels = false;
  bool here = false;
  bool write = false;
  bool preflight = false;
};

struct Invocation {
  Options options;
  os::Environment environment;
  report::TextStyle style;
  const Knowledge& knowledge;
  std::optional<engine::Gate> gate = std::nullopt;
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
os::Descriptor open_report(const Options& options);
void save_report(const os::Descriptor& file, const std::string& json, const Options& options);

struct Subjects {
  Stack stack;  // of the binaries and the projects together
  Stack binaries;
  std::vector<subjects::Project> projects;
  std::optional<std::string> only;

  void join_projects(const Knowledge& knowledge);
};

subjects::ProjectOptions project_options(const Invocation& invocation);

// These three show a progress bar meanwhile.
// Projects and images are read for the platform of the targets, where those agree on one.
Subjects read_with_projects(const Invocation& invocation, formats::Depth depth,
                            const std::vector<Target>& targets = {});
Stack read_stack(const Invocation& invocation, formats::Depth depth);
void name_kernels(Stack& stack, const std::set<std::string>& paths, const Invocation& invocation);

// Prints the subjects that the user named and that cannot be read. True if there were any.
bool report_unreadable_subjects(const Stack& stack);
// Whether nothing at all could be read.
bool is_lost(const Stack& stack);
// Prints the other files that could not be read, and gives the exit code for having listed `stack`.
int finish_listing(const Stack& stack);

Host read_this_host(const Invocation& invocation);

class NoTarget : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ChosenTargets : HostReport {
  std::vector<NodeGroup> groups;  // from an inventory: one for each of the first targets
};

// Those that the options name, or else the project's promises, or else this machine's.
ChosenTargets choose_targets(const Invocation& invocation);
// Throws NoTarget unless there are some, each with its capability.
void require_targets(const HostReport& chosen);

// Gives a target the driver, platform and switches that the options and the subject imply.
Target complete_target(Target target, const Stack& stack, const Invocation& invocation);

std::vector<Target> complete_targets(std::vector<Target> targets, const Stack& stack,
                                     const Invocation& invocation);

std::vector<Result> judge_targets(const Stack& stack, const std::vector<Target>& targets,
                                  const ChosenTargets& chosen, const Knowledge& knowledge);

// A program may well use only one of several GPUs.
bool fails_everywhere(const std::vector<Result>& results);
// Gives the findings about a project's declarations the fixes that `fix` would offer.
void add_project_fixes(const Subjects& subjects, const std::vector<Target>& targets,
                       const std::vector<Finding*>& findings, const Knowledge& knowledge);

// The files that must be read more deeply to name all the kernels that they lack.
std::set<std::string> files_with_unnamed_kernels(const std::vector<Result>& results);

std::vector<MatrixRow> build_matrix(Stack& stack, const Invocation& invocation);

std::string format_matrix(const std::vector<MatrixRow>& rows, const Invocation& invocation);

}  // namespace kernfit::cli
