// Searches for the smallest edit that makes a project run on its targets.
//
// The planner does not reason about whether an edit will work: it tries it. For each fault,
// moves.cc proposes *moves*, least disruptive first. A move is the steps of a plan with the text
// edits that carry them out. The edits are made in memory, and the project is read and judged again
// by the same rules as in `check`. The move is accepted if the fault is gone and no other fault is
// new or worse.
//
// For example, take this Dockerfile and an RTX 3090 (sm_86):
//
//   FROM nvidia/cuda:10.2-devel-ubuntu18.04
//   RUN pip install torch==1.8.1
//   ENV TORCH_CUDA_ARCH_LIST="3.0;7.5"
//   RUN python setup.py install
//
//   1. Neither torch nor the extension has code for the GPU. Packages are mended first, because
//      moving one can move the compiler that a list depends on.
//   2. The nearest build that passes is the same release for CUDA 11.1. Extensions must be compiled
//      with torch's CUDA, so the move changes the image too: ChangePin and ChangeImage.
//   3. The edited project is judged. The new compiler no longer knows 3.0, and the list still lacks
//      the GPU, so an EditArchList step joins the move.
//   4. It is judged once more, and no fault is left. The move is made, and up to two later moves
//      that also pass are reported as alternatives.
//
// If any fault would still fail in the end, no edit is made, and the moves are only advice.
#include "remedy/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "remedy/edits/list_edits.h"
#include "remedy/faults.h"
#include "remedy/moves.h"
#include "remedy/side_effects.h"
#include "rules/advice.h"
#include "rules/code/image_fit.h"
#include "rules/host/driver_findings.h"
#include "rules/packages/build_choice.h"
#include "subjects/project/project_stack.h"

namespace kernfit::remedy {
namespace {

// A copy of the project with its files and options, but without its declarations.
subjects::Project without_declarations(const subjects::Project& project) {
  subjects::Project part{project.sources,    project.options, {}, project.compose_files, {},
                         project.is_one_file};
  part.budget = project.budget;
  return part;
}

// A project with only what a list's verdict depends on, read afresh: the list's declaration and the
// main one.
subjects::Project part_with_list(const Fault& fault, const subjects::Project& project,
                                 const Knowledge& knowledge) {
  subjects::Project part = without_declarations(project);
  for (const subjects::Declaration& each : project.declarations) {
    if (!each.is_main && each.path != fault.part) continue;
    subjects::Declaration& copy =
        part.declarations.emplace_back(subjects::Declaration::of(each.path, each.kind));
    copy.counts = true;
    copy.is_main = each.is_main;
    copy.sub_project = each.sub_project;
  }
  subjects::read_again(part, knowledge);
  return part;
}

std::size_t count_lists(const subjects::Project& project) {
  std::size_t count = 0;
  for (const subjects::Declaration& each : project.declarations) count += each.lists.size();
  return count;
}

// Under a condition that was not evaluated, an item may be meant for another toolkit than the
// GPU's.
subjects::ArchList editable_part_of(subjects::ArchList list, Edits& edits) {
  if (!list.is_conditional) return list;
  std::erase_if(list.items, [](const subjects::ListItem& item) { return !item.is_sure; });
  if (list.items.empty())
    edits.refuse(
        "the list stands under a condition that only the build can evaluate, and may be meant for "
        "another CUDA");
  return list;
}

// Another way to install the project, as if it were the only one.
subjects::Project project_of_route(const subjects::Declaration& route,
                                   const subjects::Project& project, const Knowledge& knowledge) {
  subjects::Project part = without_declarations(project);
  subjects::Declaration& copy =
      part.declarations.emplace_back(subjects::Declaration::of(route.path, route.kind));
  copy.counts = copy.is_main = true;
  subjects::read_again(part, knowledge);
  return part;
}

class Search {
 public:
  Search(const std::vector<Target>& targets, const Knowledge& knowledge)
      : targets_(targets), knowledge_(knowledge) {}

  ProjectFix run(const subjects::Project& project,
                 const std::vector<subjects::Declaration>& routes) const {
    constexpr std::uint64_t kStepsPerSearch = 6'000'000;
    try {
      subjects::Project limited = project;
      limited.budget = std::make_shared<subjects::Budget>(kStepsPerSearch);
      return mend_all(limited, routes);
    } catch (const subjects::OverLimit&) {
      ProjectFix plan{project, {}, {}, {}};
      for (auto& [id, fault] : faults_of(project)) {
        fault.evidence = {
            {"why", "the search for an edit takes more work than its limit, six million steps"}};
        if (fault.wants_remedy()) plan.remedies.push_back(std::move(fault));
      }
      return plan;
    }
  }

 private:
  // Mends the faults of one sub-project, one after another.
  void mend_each_fault(ProjectFix& plan) const {
    constexpr std::size_t kMostFaults = 12;
    std::set<std::string> tried;
    while (tried.size() < kMostFaults) {
      const Faults faults = faults_of(plan.project);
      // Packages come first: moving one may move the toolkit that the lists depend on.
      const Fault* next = nullptr;
      const auto order = [](const Fault& each) {
        return std::pair(each.kind != Fault::Kind::kPackage, each.verdict);
      };
      for (const auto& [key, fault] : faults) {
        if (fault.wants_remedy() && !tried.contains(key) &&
            (next == nullptr || order(fault) < order(*next)))
          next = &fault;
      }
      if (next == nullptr) break;
      tried.insert(next->key());
      if (std::optional<Finding> advice =
              advice_on_doubt(plan.project, *next, targets_, knowledge_)) {
        plan.remedies.push_back(std::move(*advice));
      } else {
        mend(*next, faults, plan);
      }
    }
  }

  // Each sub-project is installed by itself, so each gets a search of its own.
  ProjectFix mend_sub_projects(const subjects::Project& project) const {
    std::map<std::string, std::vector<subjects::Declaration>> groups;
    for (const subjects::Declaration& each : project.declarations)
      groups[each.sub_project].push_back(each);
    ProjectFix plan{project, {}, {}, {}};
    for (auto& [folder, declarations] : groups) {
      plan.project.declarations = std::move(declarations);
      if (!plan.project.sources.edited().empty()) subjects::read_again(plan.project, knowledge_);
      mend_each_fault(plan);
    }
    if (groups.size() > 1) {
      plan.project.declarations = project.declarations;
      if (!plan.project.sources.edited().empty()) subjects::read_again(plan.project, knowledge_);
    }
    return plan;
  }

  // A script may install from an edited manifest with an extra, whose index then has to move too.
  void mend_route(const subjects::Declaration& route, ProjectFix& plan) const {
    const auto& edited = plan.project.sources.edited();
    const auto is_edited = [&](const std::string& path) { return edited.contains(path); };
    if (std::ranges::none_of(route.included, is_edited)) return;
    ProjectFix own{project_of_route(route, plan.project, knowledge_), {}, {}, {}};
    const Faults faults = faults_of(own.project);
    for (const auto& [key, fault] : faults) {
      if (fault.kind == Fault::Kind::kPackage && fault.verdict == Verdict::kFails &&
          fault.cause != Cause::kCpuOnlyBuild && own.remedies.empty())
        mend(fault, faults, own);
    }
    if (own.remedies.empty() || own.remedies.front().verdict != Verdict::kRuns ||
        own.project.sources.edited().size() > edited.size())
      return;
    subjects::Project both = plan.project;
    both.sources = own.project.sources;
    subjects::read_again(both, knowledge_);
    if (!keeps_builds(both, plan.project, knowledge_)) return;
    plan.project = std::move(both);
    Finding& remedy = plan.remedies.emplace_back(std::move(own.remedies.front()));
    remedy.evidence.insert(remedy.evidence.begin(),
                           {"for", plan.project.sources.shown(route.path)});
    remedy.fixes.resize(1);
  }

  ProjectFix mend_all(const subjects::Project& project,
                      const std::vector<subjects::Declaration>& routes) const {
    ProjectFix plan = mend_sub_projects(project);
    const auto fails = [](const auto& each) { return each.second.verdict <= Verdict::kPartial; };
    if (plan.project.sources.edited().empty()) return plan;
    if (std::ranges::none_of(faults_of(plan.project), fails)) {
      for (const subjects::Declaration& route : routes) mend_route(route, plan);
      plan.doubts = doubts_about(plan.project, project, knowledge_);
      return plan;
    }
    // A fault would remain, so the edits are dropped, and their plans are only shown.
    for (Finding& remedy : plan.remedies) {
      if (remedy.verdict != Verdict::kRuns) continue;
      remedy.verdict = Verdict::kFails;
      remedy.evidence = {{"why", "no edit is made, since another fault would remain"}};
    }
    return {project, std::move(plan.remedies), {}, {}};
  }

  Faults faults_of(const subjects::Project& project) const {
    return find_faults(project, targets_, knowledge_);
  }

  // The edits that give the list machine code for every target, and only what its toolkit knows.
  EditArchList edit_one_list(const subjects::ArchList& list, const subjects::Declaration* main,
                             const subjects::Project& project, bool replaces, Edits& edits) const {
    const std::optional<ToolkitVersion> toolkit =
        subjects::toolkit_for(list, main, project.options, knowledge_).first;
    std::vector<const subjects::ListItem*> unwanted;
    std::vector<CodeImage> kept;
    std::vector<Capability> removed;
    for (const subjects::ListItem& item : list.items) {
      const Architecture* row = knowledge_.architecture(item.compiled);
      if (toolkit && row != nullptr && (list.computed.empty() || item.is_sure) &&
          rules::can_build_for(*row, *toolkit) == (row->capability != item.compiled)) {
        unwanted.push_back(&item);
        if (std::ranges::count(removed, item.compiled) == 0) removed.push_back(item.compiled);
      } else if (!replaces || &item != &list.items.back()) {
        kept.insert(kept.end(), item.code.begin(), item.code.end());
      }
    }
    std::vector<Target> unserved;
    for (const Target& target : targets_) {
      const std::vector<CodeImage> own = rules::covering_code({target}, toolkit, knowledge_);
      const auto serves = [&](const CodeImage& image) {
        return (image.kind == ImageKind::kCubin || own.front().kind == ImageKind::kPtx) &&
               rules::fits_gpu(image, rules::Machine(target, knowledge_));
      };
      if (!own.empty() && std::ranges::none_of(kept, serves)) unserved.push_back(target);
    }
    const std::vector<CodeImage> wanted = rules::covering_code(unserved, toolkit, knowledge_);
    edit_list(list, wanted, unwanted, replaces, edits);
    return {list.place, wanted, removed, replaces};
  }

  // Mends the list that has this fault, if it can. The whole project must then be read again.
  bool mend_list(const Fault& fault, subjects::Project& whole, Move& move) const {
    const subjects::Project project = part_with_list(fault, whole, knowledge_);
    const std::string key = fault.key();
    std::string list_refusal;
    for (const bool replaces : {false, true}) {
      for (const subjects::Declaration& declaration : project.declarations) {
        const subjects::ArchList* list =
            find_first(declaration.lists, [&](const subjects::ArchList& each) {
              return subjects::list_id(declaration, each) == fault.declaration;
            });
        if (list == nullptr) continue;
        Edits edits;
        const subjects::ArchList editable = editable_part_of(*list, edits);
        const EditArchList change = edit_one_list(editable, main_beside(declaration.path, project),
                                                  project, replaces, edits);
        std::optional<subjects::Project> edited = edits.apply(project, knowledge_);
        if (!edited) list_refusal = edits.refusal();
        if (!edited || count_lists(*edited) < count_lists(project)) continue;
        const Faults after = faults_of(*edited);
        if (after.contains(key) && after.at(key).verdict < Verdict::kJit) continue;
        move.steps.emplace_back(change);
        if (replaces) move.risks.emplace_back("the GPUs that it was built for until now");
        if (declaration.path.ends_with("setup.py")) {
          const auto beside = [&](std::string_view name) {
            return project.sources.shown(
                subjects::resolve_path(subjects::folder_of(declaration.path), name));
          };
          move.commands.push_back({{"rm", "-rf", beside("build"), beside("dist")}});
          move.steps.emplace_back(Manual{"delete build/ and dist/, and build again"});
        }
        whole.sources = edited->sources;
        return true;
      }
    }
    if (move.steps.empty()) move.edits.refuse(list_refusal);
    return false;
  }

  std::optional<subjects::Project> make(Move& move, const subjects::Project& project,
                                        const Fault& fault, const Faults& before) const {
    std::optional<subjects::Project> edited =
        move.steps.empty() ? project : move.edits.apply(project, knowledge_);
    if (!edited) return std::nullopt;
    const bool moves_toolkit = !move.steps.empty();
    const std::string own = fault.key();
    if (moves_toolkit) move.edits.refuse(find_obstacle_to(*edited, project, knowledge_));
    if (!move.edits.refusal().empty()) return std::nullopt;
    bool has_new_lists = false;
    for (const auto& [id, finding] : faults_of(*edited)) {
      if (finding.kind == Fault::Kind::kList && finding.cause != Cause::kNotChecked &&
          (moves_toolkit || id == own))
        has_new_lists = mend_list(finding, *edited, move) || has_new_lists;
    }
    if (has_new_lists) subjects::read_again(*edited, knowledge_);
    for (const auto& [id, finding] : faults_of(*edited)) {
      const bool is_as_before =
          id != own && before.contains(id) && before.at(id).verdict <= finding.verdict;
      if (finding.verdict < Verdict::kJit && !is_as_before) return std::nullopt;
      if (finding.verdict == Verdict::kJit && id == own)
        move.risks.emplace_back("its first start is slow, while the driver compiles its PTX");
      // The project's gaps include those of its other sub-projects, which the move cannot affect.
      const bool is_beside =
          std::ranges::count(project.declarations, finding.part, &subjects::Declaration::path) > 0;
      if (finding.cause == Cause::kNotChecked && moves_toolkit && is_beside &&
          !finding.component.empty())
        move.risks.push_back(finding.component + ", which kernfit cannot judge");
    }
    return edited;
  }

  void mend(const Fault& fault, const Faults& faults, ProjectFix& plan) const {
    constexpr std::size_t kMostMade = 3;
    constexpr int kMostTried = 12;
    const subjects::Project project = plan.project;
    Finding remedy = fault;
    remedy.evidence.clear();
    remedy.fixes.clear();
    int tried = 0;
    std::optional<Move> refused;  // the first refused move, unless an accepted one came before it
    for_each_move(project, fault, targets_, knowledge_, [&](Move move) {
      if (move.edits.refusal().empty()) ++tried;
      const bool is_list_alone = move.steps.empty();
      std::optional<subjects::Project> edited = make(move, project, fault, faults);
      if (!refused && remedy.fixes.empty() && !move.edits.refusal().empty()) refused = move;
      if (edited) {
        if (remedy.fixes.empty()) take(move, std::move(*edited), remedy, plan);
        remedy.fixes.push_back(remedy.fixes.empty() ? Plan{move.steps}
                                                    : as_alternative(move, fault));
        // If editing the list is enough, no alternative is needed: another toolkit would need the
        // same edit.
        if (is_list_alone) return false;
      }
      return remedy.fixes.size() < kMostMade && tried < kMostTried;
    });
    if (remedy.fixes.empty()) {
      remedy.evidence.push_back(
          {"why", refused ? refused->edits.refusal()
                          : "no edit of the project's files can mend this safely"});
    } else if (refused && !refused->steps.empty()) {
      remedy.fixes.push_back({{refused->steps.front()},
                              "by hand, ",
                              ";\nkernfit does not, since " + refused->edits.refusal(),
                              refused->size});
    }
    for (Plan& way : other_ways(project, fault, !remedy.fixes.empty(), targets_, knowledge_))
      remedy.fixes.push_back(std::move(way));
    plan.remedies.push_back(std::move(remedy));
  }

  // An alternative is known by its first step. For a list, the steps that edit it are needed too.
  static Plan as_alternative(const Move& move, const Fault& fault) {
    return {
        .steps = fault.kind == Fault::Kind::kList ? move.steps : std::vector{move.steps.front()},
        .size = move.size};
  }

  static void take(const Move& move, subjects::Project edited, Finding& remedy, ProjectFix& plan) {
    plan.project = std::move(edited);
    remedy.verdict = Verdict::kRuns;
    remedy.evidence.push_back({"size", move.size.str()});
    for (const std::string& risk : move.risks) remedy.evidence.push_back({"risk", risk});
    if (!move.listed.empty()) remedy.evidence.push_back({"listed", join(move.listed, "; ")});
    for (const Command& command : move.commands) {
      if (std::ranges::count(plan.commands, command) == 0) plan.commands.push_back(command);
    }
  }

  const std::vector<Target>& targets_;
  const Knowledge& knowledge_;
};

}  // namespace

ProjectFix plan_fix(const subjects::Project& project, const std::vector<Target>& targets,
                    const Knowledge& knowledge) {
  subjects::Project counted = project;
  std::erase_if(counted.declarations,
                [](const subjects::Declaration& each) { return !each.counts; });
  for (const Target& target : targets) {
    // No edit helps while the driver does not know the GPU.
    const std::optional<Finding> fault =
        rules::judge_driver_for_gpu(rules::Machine(target, knowledge));
    if (fault && fault->verdict == Verdict::kFails) return {counted, {}, {}, {}};
  }
  std::vector<subjects::Declaration> routes;
  for (const subjects::Declaration& each : project.declarations) {
    if (each.is_route) routes.push_back(each);
  }
  return Search(targets, knowledge).run(counted, routes);
}

}  // namespace kernfit::remedy
