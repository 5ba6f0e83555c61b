#include "subjects/resolver/replay.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "subjects/project/build_request.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/resolver/base_environment.h"
#include "subjects/resolver/refusal.h"

namespace kernfit::subjects {
namespace {

// An index of public builds, such as PyTorch's or the page of JAX's releases. It has no names of a
// project's own, so leaving it unasked sends no such name elsewhere.
bool has_public_builds(const std::string& address, const Catalogue& catalogue) {
  return is_makers_index(address) ||
         std::ranges::any_of(catalogue.public_indexes, [&](const PublicIndex& row) {
           return matches_any(row.addresses, address);
         });
}

std::string line_for(const Wanted& wanted, const std::string& address) {
  return wanted.name + (wanted.extras.empty() ? "" : "[" + wanted.extras + "]") +
         (address.empty() ? wanted.specifier : " @ " + address);
}

// uv reads options, addresses and variables in its lists, and a lock file may hold any text.
void require_plain_lines(const Question& question) {
  static const RE2 kLine(
      R"([a-z0-9][a-z0-9-]*(\[[\w., -]*\])?([\w<>=!~,.*+ ()-]*| @ https?://[^\s$]+))");
  Texts names;
  for (const Release& each : question.installed) names.push_back(each.name + "==" + each.version);
  for (const Texts* lines : {&question.requirements, &question.constraints, &question.overrides,
                             &question.excluded, &std::as_const(names)}) {
    for (const std::string& line : *lines) {
      if (!RE2::FullMatch(line, kLine) || contains(line, " -"))
        throw Unresolvable("it has a package whose name or version is not valid", Gap::kInstallIt);
    }
  }
}

PackageSource source_of(const std::string& name, const Question& question) {
  if (question.index_of.contains(name)) return {{question.index_of.at(name)}};
  PackageSource source{question.indexes.extra, question.merges_indexes};
  source.indexes.push_back(question.indexes.main);
  return source;
}

class Replayer {
 public:
  Replayer(const Declaration& declaration, const ProjectOptions& options, Resolver& resolver,
           const Knowledge& knowledge)
      : declaration_(declaration),
        options_(options),
        resolver_(resolver),
        knowledge_(knowledge),
        catalogue_(knowledge.catalogue()),
        python_(only_python(options.python)) {
    result_.python = options.python;
  }

  Replay run() {
    if (options_.trial.base) add_base(*options_.trial.base);
    for (Resolved& each : resolve(declaration_, options_, knowledge_)) {
      if (is_stated(each)) pending_.push_back(std::move(each));
    }
    for (const InstallerRun& each : declaration_.installs) {
      if (!result_.refusal) follow(each);
    }
    add_stated(INT32_MAX);
    return std::move(result_);
  }

 private:
  void add_base(const BaseEnvironment& base) {
    for (const auto& [name, member] : base.members) {
      if (options_.trial.renewed.contains(name)) continue;
      Release& release = result_.releases[name];
      release = {name, member.package.version, Release::Form::kInstalled};
      release.needs = member.needs;
    }
  }

  Wanted within_limits(Wanted wanted) const {
    const auto limit = options_.trial.limits.find(wanted.name);
    if (limit == options_.trial.limits.end()) return wanted;
    // A release that was singled out has a fault that kernfit knows nothing of.
    Texts clauses;
    if (!limit->second.empty()) clauses.push_back(limit->second);
    for (const std::string_view each : split(wanted.specifier, ',')) {
      if (trim(each).starts_with("!=")) clauses.emplace_back(trim(each));
    }
    wanted.specifier = join(clauses, ",");
    return wanted;
  }

  bool is_unasked(const Traced& address) const { return !resolver_.permitted(address.str()); }

  bool is_stated(const Resolved& resolved) const {
    const auto is_unasked_maker = [&](const Traced& index) {
      return has_public_builds(index.str(), catalogue_) && is_unasked(index);
    };
    const auto comes_from_elsewhere = [&](const Pin* pin) {
      if (pin->installer == Installer::kConda) return true;
      if (!pin->url.empty()) return !contains(pin->url.str(), ".whl") || is_unasked(pin->url);
      if (!pin->locked.empty() || !pin->has_default_index)
        return std::ranges::any_of(pin->indexes, is_unasked_maker);
      for (const PublicIndex& row : catalogue_.public_indexes) {
        const auto is_it = [&](const Traced& index) {
          return matches_any(row.addresses, index.str()) && is_unasked(index);
        };
        if (matches_any(row.packages, pin->name) && std::ranges::any_of(pin->indexes, is_it))
          return true;
      }
      const bool has_source =
          !pin->indexes.empty() && std::ranges::none_of(pin->indexes, is_unasked_maker);
      const bool is_own_build =
          resolved.name == "torch" ||
          (resolved.build && !resolved.build->variant.empty() && !resolved.build->is_default);
      return contains(pin->admitted, "+")
                 ? !has_source
                 : is_own_build && std::ranges::any_of(pin->indexes, is_unasked_maker);
    };
    const auto is_never_wanted = [&](const Pin* pin) {
      return !pin->is_constraint && !is_wanted(pin->name);
    };
    return resolved.pins.empty() || std::ranges::any_of(resolved.pins, comes_from_elsewhere) ||
           std::ranges::any_of(resolved.pins, is_never_wanted);
  }

  bool is_wanted(const std::string& name) const {
    return std::ranges::any_of(declaration_.installs, [&](const InstallerRun& each) {
      return std::ranges::count(each.requirements, name, &Wanted::name) > 0;
    });
  }

  // With a companion such as torchvision, the stated build brings the one that goes with it.
  void state(const Resolved& resolved) {
    std::erase_if(result_.stated, [&](const Resolved& each) { return each.name == resolved.name; });
    result_.stated.push_back(resolved);
    static const RE2 kVersion(R"(\d+(\.\d+)*((a|b|rc)\d+)?(\+[a-z0-9]+(\.[a-z0-9]+)*)?)");
    const std::string version = resolved.build ? resolved.build->full_version() : resolved.version;
    result_.releases[resolved.name] = {
        resolved.name, RE2::FullMatch(version, kVersion) ? version : "", Release::Form::kStated};
    Texts companions;
    for (const Pin* pin : resolved.pins) companions.push_back(pin->name);
    if (resolved.pins.empty() && resolved.name == "torch")
      companions = {"torchvision", "torchaudio"};
    for (const std::string& name : companions) {
      const bool is_another_build = !resolved.conflict.empty() &&
                                    resolved.pins.front()->installer != Installer::kConda &&
                                    resolved.pins.front()->has_default_index;
      if (name != resolved.name && name != "jax" && !is_another_build)
        result_.releases[name] = {name, "", Release::Form::kStated};
    }
  }

  // Those that have come by this step. One that is only asked for again stays as it is.
  void add_stated(int step) {
    std::erase_if(pending_, [&](const Resolved& each) {
      if (!each.pins.empty() && each.pins.front()->step > step) return false;
      const auto installed = result_.releases.find(each.name);
      const auto is_met = [&](const Pin* pin) {
        return !pin->upgrades && pin->url.empty() && pin->installer != Installer::kConda &&
               (pin->name != each.name || admits(specifier_of(*pin), installed->second.version));
      };
      if (installed == result_.releases.end() ||
          installed->second.form == Release::Form::kInstalled ||
          !std::ranges::all_of(each.pins, is_met))
        state(each);
      return true;
    });
  }

  // Says whether any index of public builds had to be left out.
  bool choose_indexes(const InstallerRun& run, Indexes& indexes) const {
    bool has_unasked = false;
    const auto permitted = [&](const Traced& address) {
      std::optional<std::string> found = resolver_.permitted(address.str());
      if (!found && !has_public_builds(address.str(), catalogue_))
        throw Unresolvable(
            "it may take any package from the index or folder at " + address.place().str(),
            "if kernfit may ask that index, name it with --allow-index");
      has_unasked = has_unasked || !found;
      return found;
    };
    const std::string own = indexes.main;
    if (const std::optional<std::string> main = run.index.empty() ? "" : permitted(run.index);
        main && !main->empty())
      indexes.main = *main;
    Texts extra;
    for (const Traced& each : run.extra_indexes) {
      const std::optional<std::string> address = permitted(each);
      if (address) extra.push_back(!address->empty() ? *address : !own.empty() ? own : each.str());
    }
    indexes.extra.insert(indexes.extra.begin(), extra.begin(), extra.end());
    for (const Traced& each : run.find_links) {
      if (const std::string address = permitted(each).value_or(""); !address.empty())
        indexes.find_links.push_back(address);
    }
    return has_unasked;
  }

  bool is_stated_name(const std::string& name) const {
    const auto installed = result_.releases.find(name);
    return installed != result_.releases.end() && installed->second.form == Release::Form::kStated;
  }

  // Whether the catalogue answers for it, in this run or a later one.
  bool is_left_to_catalogue(const Wanted& wanted, const InstallerRun& run) const {
    const auto has_it = [&](const Resolved& each) {
      const auto is_it = [&](const Pin* pin) {
        return pin->name == wanted.name && pin->step == run.step;
      };
      return std::ranges::any_of(each.pins, is_it);
    };
    // An earlier run may ask for a build that a later one replaces.
    const auto replaces_it = [&](const Resolved& each) {
      return each.name == wanted.name || catalogue_.lead_of(wanted.name) == each.name;
    };
    return std::ranges::any_of(pending_, replaces_it)
               ? contains(wanted.specifier, "+")
               : is_stated_name(wanted.name) && (std::ranges::any_of(result_.stated, has_it) ||
                                                 contains(wanted.specifier, "+"));
  }

  // uv would follow those of a wheel that is named by its address, wherever they lead.
  void withhold_needs_at_addresses(const Wanted& wanted, const std::string& address) {
    const std::vector<SharedFacts> facts =
        resolver_.facts_of({{wanted.name, "", Release::Form::kWheel, address}});
    for (const std::string& need : facts.front()->needs) {
      const std::string name = normalise_name(name_in_requirement(need));
      if (contains(need, "@") && withheld_.insert(name).second)
        result_.left_out.push_back(
            {name, wanted.place, wanted.name + " needs it from an address", true});
    }
  }

  // Nothing if it cannot be asked for.
  std::optional<std::string> requirement_line(const Wanted& wanted, const InstallerRun& run,
                                              Question& question) {
    const bool is_known = catalogue_.is_gpu_package(wanted.name) ||
                          catalogue_.is_plain_package(wanted.name) ||
                          knowledge_.software().is_supplier(wanted.name) ||
                          knowledge_.software().framework_of_package(wanted.name) != nullptr;
    // The installer would not send this name to the default index, so nor may kernfit.
    const bool is_withheld =
        !is_known && wanted.index.empty() && !run.index.empty() && is_unasked(run.index);
    const Traced& source = !wanted.url.empty() ? wanted.url
                           : is_withheld       ? run.index
                                               : wanted.index;
    const std::optional<std::string> address =
        source.empty() ? "" : resolver_.permitted(source.str());
    const bool is_public =
        is_known && wanted.url.empty() && has_public_builds(source.str(), catalogue_);
    // What is no wheel would have to be built. The project's own gaps name it.
    const bool is_built =
        wanted.url.empty() ? withheld_.contains(wanted.name) : !contains(wanted.url.str(), ".whl");
    if (is_built || (!address && !is_public)) {
      if (!withheld_.insert(wanted.name).second || is_built) return std::nullopt;
      if (!is_stated_name(wanted.name) && !catalogue_.is_plain_package(wanted.name))
        result_.left_out.push_back({wanted.name, wanted.place,
                                    "it comes from an address that kernfit may not ask",
                                    !catalogue_.is_gpu_package(wanted.name),
                                    "if kernfit may, name it with --allow-index"});
      return std::nullopt;
    }
    if (!wanted.url.empty()) withhold_needs_at_addresses(wanted, *address);
    if (wanted.url.empty() && !address.value_or("").empty())
      question.index_of[wanted.name] = *address;
    return line_for(within_limits(wanted), wanted.url.empty() ? "" : *address);
  }

  // For constraints and overrides.
  Texts limiting_lines(const std::vector<Wanted>& limits) const {
    Texts lines;
    for (const Wanted& each : limits) {
      if ((each.pythons & python_) == 0 || is_stated_name(each.name)) continue;
      if (!each.url.empty())
        throw Unresolvable("the constraint at " + each.place.str() + " is an address",
                           Gap::kInstallIt);
      lines.push_back(each.name + within_limits(each).specifier);
    }
    return lines;
  }

  // A stated build stays as it is. Gives its line if it has needs that can be resolved.
  std::optional<std::string> hold_stated(const Wanted& wanted, const InstallerRun& run,
                                         Question& question) {
    if (!is_stated_name(wanted.name)) return std::nullopt;
    Release& release = result_.releases.at(wanted.name);
    if (release.version.empty()) return std::nullopt;
    const std::string line = wanted.name + "==" + release.version;
    question.constraints.push_back(line);
    if (!exact_version(wanted.specifier).empty()) held_.insert(wanted.name);
    if (!release.needs && !run.skips_needs)
      release.needs = resolver_.needs_of_twin(release, options_.python, options_.platform);
    if (!release.needs) return std::nullopt;
    for (Resolved& each : result_.stated) {
      if (each.name == wanted.name && each.needs_own_torch) each.conflict.clear();
    }
    return line;
  }

  void add_installed(const InstallerRun& run, const std::vector<const Wanted*>& asked,
                     Question& question) const {
    for (const auto& [name, release] : result_.releases) {
      // An installer takes torch 2.4.1+cpu for torch==2.4.1, so a fix uninstalls it first.
      const auto is_replaced = [&release = release](const Wanted* each) {
        return each->name == release.name && release.form == Release::Form::kInstalled &&
               release.version.starts_with(exact_version(each->specifier) + "+");
      };
      const bool is_renewed =
          std::ranges::any_of(asked, is_replaced) ||
          (run.upgrades && std::ranges::count(asked, name, &Wanted::name) > 0) ||
          (run.upgrades_needs && !held_.contains(name) && release.form != Release::Form::kStated);
      if (release.version.empty()) question.excluded.push_back(name);
      if (!release.version.empty() && !is_renewed) question.installed.push_back(release);
    }
    question.excluded.insert(question.excluded.end(), withheld_.begin(), withheld_.end());
    std::erase(question.excluded, "");
  }

  Question question_for(const InstallerRun& run, std::vector<const Wanted*>& asked,
                        bool& has_unasked) {
    held_.clear();
    Question question;
    question.indexes = resolver_.own_indexes(run.installer);
    has_unasked = choose_indexes(run, question.indexes);
    question.merges_indexes = run.merges_indexes;
    question.allows_prereleases = run.allows_prereleases;
    question.skips_needs = run.skips_needs;
    question.resolution = run.resolution;
    question.exclude_newer = run.exclude_newer;
    question.python = options_.python;
    question.platform = options_.platform;
    question.constraints = limiting_lines(run.constraints);
    question.overrides = limiting_lines(run.overrides);
    for (const auto& [name, specifier] : options_.trial.limits) {
      if (!is_stated_name(name)) question.constraints.push_back(name + specifier);
    }
    for (const Wanted& each : run.constraints) held_.insert(each.name);
    for (const Wanted& each : run.requirements) {
      if ((each.pythons & python_) == 0) continue;
      if (!run.is_locked || !each.place.path.ends_with("lock")) result_.asked.push_back(each);
      std::optional<std::string> line = is_left_to_catalogue(each, run)
                                            ? hold_stated(each, run, question)
                                            : requirement_line(each, run, question);
      if (!line) continue;
      question.requirements.push_back(std::move(*line));
      asked.push_back(&each);
    }
    add_installed(run, asked, question);
    return question;
  }

  // Whether the requirements, or the pins that hold a package, want different releases of one that
  // is for the GPU.
  bool is_contradiction(const Refusal& refusal, const std::vector<const Wanted*>& blamed) const {
    const auto is_for_gpu = [&](const std::string& name) {
      return catalogue_.is_gpu_package(name);
    };
    const auto is_held = [&](const std::string& name) {
      return is_for_gpu(name) && held_.contains(name);
    };
    const auto is_plain = [&](const Wanted* each) {
      return catalogue_.is_plain_package(each->name);
    };
    if (refusal.is_about_python || refusal.lacks_release || std::ranges::any_of(blamed, is_plain))
      return false;
    if (blamed.size() == 1)
      return is_held(blamed.front()->name) || std::ranges::any_of(refusal.needed, is_held);
    Texts others;
    for (const Wanted* each : blamed) {
      if (!is_for_gpu(each->name)) others.push_back(each->name);
    }
    // One that is itself fought over, as transformers may be, is an ordinary package.
    const auto is_needed = [&](const std::string& name) { return refusal.needed.contains(name); };
    return others.empty() || (std::ranges::any_of(refusal.needed, is_for_gpu) &&
                              std::ranges::none_of(others, is_needed));
  }

  // An ordinary requirement gives way, the plainest first. Says whether one did.
  bool leave_one_out(const Refusal& refusal, std::vector<const Wanted*>& asked,
                     Question& question) {
    std::vector<const Wanted*> blamed = asked;
    std::erase_if(blamed,
                  [&](const Wanted* each) { return !refusal.required.contains(each->name); });
    if (blamed.empty())
      throw Unresolvable("uv finds no solution: " + refusal.reason, Gap::kInstallIt);
    const Wanted* wanted = std::ranges::min(blamed, {}, [&](const Wanted* each) {
      return std::tuple(catalogue_.is_gpu_package(each->name),
                        !catalogue_.is_plain_package(each->name),
                        !refusal.needed.contains(each->name));
    });
    for (const Wanted* each : blamed) result_.blamed.push_back(each->name);
    const Gap gap{wanted->name, wanted->place, refusal.reason, true,
                  "mend that requirement, and check again"};
    result_.lacks_wheels = result_.lacks_wheels ||
                           (refusal.is_about_python && !catalogue_.is_plain_package(wanted->name));
    result_.is_contradiction = is_contradiction(refusal, blamed);
    if (result_.is_contradiction || catalogue_.is_gpu_package(wanted->name)) {
      result_.refusal = gap;
      return false;
    }
    result_.left_out.push_back(gap);
    const auto index = std::ranges::find(asked, wanted) - asked.begin();
    asked.erase(asked.begin() + index);
    question.requirements.erase(question.requirements.begin() + index);
    return true;
  }

  // Nothing names torch, but something needs it, and an index of its builds was left unasked.
  void state_needed_torch(const InstallerRun& run, std::vector<Release>& releases) {
    const Release* torch =
        find_first(releases, [](const Release& each) { return each.name == "torch"; });
    if (torch == nullptr || result_.releases.contains("torch")) return;
    Pin pin;
    pin.name = "torch";
    pin.installer = run.installer;
    pin.indexes = run.extra_indexes;
    if (!run.index.empty()) pin.indexes.push_back(run.index);
    const Traced* makers =
        find_first(pin.indexes, [](const Traced& each) { return is_makers_index(each.str()); });
    if (makers == nullptr) return;
    pin.has_default_index = run.merges_indexes && !is_makers_index(run.index.str());
    if (pin.has_default_index) pin.admitted = "==" + torch->version;
    Resolved resolved =
        request_build("torch", {&pin}, {&pin}, options_.python, options_, catalogue_);
    if (pin.has_default_index && resolved.build && resolved.build->is_default) return;
    resolved.pins.clear();
    resolved.place = makers->place();
    state(resolved);
    std::erase_if(releases, [&](const Release& each) {
      return is_stated_name(each.name) || each.name == "triton" ||
             knowledge_.software().is_supplier(each.name);
    });
  }

  void follow(const InstallerRun& run) {
    constexpr std::size_t kMostLeftOut = 30;
    for (const std::string& name : run.removed) {
      result_.releases.erase(name);
      std::erase_if(result_.stated, [&](const Resolved& each) { return each.name == name; });
    }
    add_stated(run.step);
    const auto is_plain = [&](const Wanted& each) {
      return catalogue_.is_plain_package(each.name) && each.extras.empty();
    };
    // Such as `pip install -U pip`, which costs a request and changes nothing.
    if (declaration_.installs.size() > 1 && std::ranges::all_of(run.requirements, is_plain)) return;
    if (!run.obstacle.empty()) throw Unresolvable(run.obstacle, Gap::kInstallIt);
    std::vector<const Wanted*> asked;
    bool has_unasked = false;
    Question question = question_for(run, asked, has_unasked);
    if (asked.empty()) return;
    require_plain_lines(question);
    result_.is_locked = run.is_locked;
    Answer answer = resolver_.solve(question);
    for (; !answer.refusal.empty(); answer = resolver_.solve(question)) {
      if (result_.left_out.size() > kMostLeftOut)
        throw Unresolvable("over 30 of its requirements stop the resolver", Gap::kInstallIt);
      if (!leave_one_out(Refusal(answer.refusal), asked, question)) return;
    }
    if (has_unasked) state_needed_torch(run, answer.releases);
    std::erase_if(result_.releases, [&](const auto& each) {
      return each.second.form == Release::Form::kInstalled &&
             std::ranges::count(answer.releases, each.first, &Release::name) == 0;
    });
    for (Release& release : answer.releases) {
      result_.sources[release.name] = source_of(release.name, question);
      Release& installed = result_.releases[release.name];
      if (installed.version == release.version) continue;
      std::erase_if(result_.stated,
                    [&](const Resolved& each) { return each.name == release.name; });
      if (run.is_conditional) result_.conditional.insert(release.name);
      installed = std::move(release);
    }
  }

  const Declaration& declaration_;
  const ProjectOptions& options_;
  Resolver& resolver_;
  const Knowledge& knowledge_;
  const Catalogue& catalogue_;
  Pythons python_;
  std::vector<Resolved> pending_;
  std::set<std::string> withheld_ = declaration_.own_packages;  // names that no index is asked for
  std::set<std::string>
      held_;  // in this run, by a constraint or by the exact pin of a stated build
  Replay result_;
};

}  // namespace

Replay replay(const Declaration& declaration, const ProjectOptions& options, Resolver& resolver,
              const Knowledge& knowledge) {
  std::set<std::string> environments;
  for (const InstallerRun& run : declaration.installs) environments.insert(run.environment);
  environments.erase("");
  if (environments.size() > 1)
    throw Unresolvable("it installs into several environments", Gap::kInstallIt);
  return Replayer(declaration, options, resolver, knowledge).run();
}

}  // namespace kernfit::subjects
