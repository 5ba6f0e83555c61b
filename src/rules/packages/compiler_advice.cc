#include "rules/packages/compiler_advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/advice.h"
#include "rules/packages/package_advice.h"

namespace kernfit::rules {
namespace {

// The releases that suit the framework, the GPU and the driver.
std::optional<ToolkitSpan> usable_releases(const CompilerCase& c) {
  const Machine& machine = c.context.machine;
  const std::optional<ToolkitVersion> own = c.context.component.cuda;
  auto newest = newest_usable_cuda(machine, own ? std::optional(own->major) : std::nullopt);
  if (!newest) return std::nullopt;
  // A framework may not know the majors after that of the compiler which it ships.
  if (!own && !c.row.variable.empty() && c.choice.release)
    newest = newest_usable_cuda(machine, c.choice.release->major).value_or(*newest);
  if (c.row.emits_ptx) newest = std::min(*newest, machine.driver().cuda);
  const ToolkitVersion oldest =
      std::max({machine.architecture()->first_toolkit, ToolkitVersion{newest->major, 0},
                c.row.least_cuda.value_or(ToolkitVersion{})});
  return oldest <= newest ? std::optional(ToolkitSpan{oldest, newest}) : std::nullopt;
}

// The package of NVIDIA's that would supply the compiler.
struct CompilerSource {
  Install install;
  bool is_installed = false;
  std::string root;  // the folder that it has its bin/ in; empty if that is not known
  // The index of the row's place that leads there by itself.
  std::optional<std::size_t> place;
};

std::optional<std::size_t> place_of(const CompilerCase& c, const std::string& start,
                                    ToolkitVersion cuda) {
  const std::string* place = find_first(c.row.search, [&](const std::string& each) {
    return c.context.software().fill(each, cuda).value_or("").starts_with(start);
  });
  return place != nullptr ? std::optional<std::size_t>(place - c.row.search.data()) : std::nullopt;
}

std::optional<CompilerSource> source_of(const CompilerCase& c, const ToolkitSpan& usable) {
  const Component& component = c.context.component;
  const std::optional<Copy>& copy = c.choice.copy;
  const Package& package = copy && copy->package ? *copy->package : *component.package;
  const bool is_conda = package.installer == Installer::kConda;
  const ToolkitVersion newest = *usable.newest;
  const Supply* supply = c.context.software().tool(c.row.tool, newest);
  if (supply == nullptr || !package.has_install_command()) return std::nullopt;
  const std::string& name = is_conda ? supply->conda : supply->pip;
  if (name.empty()) return std::nullopt;

  const std::string range =
      fmt::format(">={},<{}.{}", usable.oldest->str(), newest.major, newest.minor + 1);
  CompilerSource source{{package.installer, {name + range}}, false, "", std::nullopt};
  source.is_installed = std::ranges::any_of(c.choice.holders, [&](const Package& each) {
    return normalise_name(each.name) == name && satisfies(each.version, range, 2) == true;
  });
  const std::string folder = "/" + supply->wheel_folder();
  source.place = place_of(c, is_conda ? "{prefix}/" : "{site}" + folder + "/", newest);
  if (is_conda && !source.place) source.place = c.row.search.size();
  // A project's wheels lie in no real folder.
  if (!component.loading.site.empty())
    source.root = is_conda ? component.loading.prefix : component.loading.site + folder;
  return source;
}

// Sets the first variable that the framework asks no later than where it finds the wrong copy.
std::optional<SetVariable> steer_search(const CompilerCase& c, const std::string& root) {
  if (root.empty() || c.row.tool != "ptxas" || !c.choice.place) return std::nullopt;
  for (std::size_t index = 0; index <= *c.choice.place; ++index) {
    const std::string& place = c.row.search[index];
    if (const std::optional<FlagPlace> flag = FlagPlace::parse(place)) {
      Texts words = c.choice.other_flags;
      words.push_back(flag->lead + root);
      return SetVariable{flag->variable, {}, join(words, " ")};
    }
    if (place == "$PATH") return SetVariable{"PATH", {root + "/bin"}};
    if (place.starts_with('$')) return SetVariable{place.substr(1, place.find('/') - 1), {}, root};
  }
  return std::nullopt;
}

Plan supply_compiler(const std::string& wanted, const CompilerSource& source,
                     const std::optional<SetVariable>& variable) {
  Plan plan =
      manual(source.is_installed ? "point it to the environment's copy of " + wanted
                                 : "install " + wanted + (variable ? ", and point it there" : ""));
  if (!source.is_installed) plan.steps.emplace_back(source.install);
  if (variable) plan.steps.emplace_back(*variable);
  return plan;
}

Plan advise_variable(const CompilerCase& c, const std::string& wanted,
                     const std::optional<CompilerSource>& source) {
  // No shell can export a name with a hyphen.
  if (!source || source->root.empty() || c.row.tool != "ptxas" || contains(c.row.variable, "-"))
    return manual(fmt::format("set {} to {}", c.row.variable, wanted));
  return supply_compiler(wanted, *source,
                         SetVariable{c.row.variable, {}, source->root + "/bin/ptxas"});
}

}  // namespace

Plan advise_compiler(const CompilerCase& c) {
  const Component& component = c.context.component;
  const std::optional<ToolkitSpan> usable = usable_releases(c);
  if (c.row.bundled || !usable) {
    if (std::optional<Plan> release = advise_other_release(c.context)) return *release;
    const ToolkitSpan toolkits = toolkits_for(c.context.machine);
    if (c.row.bundled)
      return advise_search({.product = component.name, .toolkits = toolkits}, c.context);
    return manual(fmt::format("move {} and its {} together to {}", component.name, c.row.tool,
                              toolkits.str()));
  }
  const std::string wanted = fmt::format("the {} of {}", c.row.tool, usable->str());
  const std::optional<CompilerSource> source = source_of(c, *usable);
  if (!c.row.variable.empty()) return advise_variable(c, wanted, source);
  Plan by_hand = manual(fmt::format("install {}, where {} looks first", wanted, component.name));
  if (!source) return by_hand;

  const std::optional<Copy>& copy = c.choice.copy;
  const bool is_outside = copy && !copy->package;
  // Activating a conda environment also puts its folder first on PATH, and so may have led to it.
  const bool replaces_it = copy && copy->package && source->install.installer == Installer::kConda;
  const bool comes_first =
      source->place &&
      (c.choice.place ? replaces_it || source->place <= c.choice.place : !is_outside);
  if (comes_first && !source->is_installed) return supply_compiler(wanted, *source, std::nullopt);
  if (const std::optional<SetVariable> variable = steer_search(c, source->root))
    return supply_compiler(wanted, *source, variable);
  if (!source->place) return by_hand;
  if (source->is_installed)
    return manual(copy ? fmt::format("keep {} from coming before the environment's {}", copy->path,
                                     c.row.tool)
                       : "reinstall the package that holds " + wanted);
  return plan_of(Manual{"install " + wanted + ", and keep that copy from coming first"},
                 source->install);
}

}  // namespace kernfit::rules
