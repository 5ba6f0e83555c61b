// The part of `fix` that asks an index: it searches real releases, and proves what it finds.
#pragma once

#include "engine/subjects.h"
#include "model/fix_report.h"
#include "remedy/search.h"

namespace kernfit::engine {

// Why a search that was made found nothing.
struct NoCure {
  std::string reason;
  std::string obstacle = {};   // the first, which the reason also gives
  bool is_broken_off = false;  // by an index that failed, so it has ruled nothing out
};

struct ProvenEdits {
  remedy::ProjectFix fix;
  std::vector<Plan> alternatives;
};

struct ProvenCommands {
  FixReport report;  // without its results
  Stack after;
};

// Each gives std::monostate if there is nothing that the resolver can search.

std::variant<std::monostate, NoCure, ProvenEdits> prove_edits(const Subjects& subjects,
                                                              const std::vector<Result>& before,
                                                              const Context& context);

// For packages by name or on standard input, and for an environment.
std::variant<std::monostate, NoCure, ProvenCommands> prove_commands(
    const Subjects& subjects, const std::vector<Result>& before, const Context& context);

// That of the active environment.
Installer own_installer(const os::Environment& variables);

// Whether the search has tried it, so that it is no use as advice.
bool is_searched(const Plan& plan);

}  // namespace kernfit::engine
