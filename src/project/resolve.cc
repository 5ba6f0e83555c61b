#include "project/resolve.h"

#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <set>

#include "model/text.h"
#include "project/images.h"
#include "project/pip.h"
#include "project/versions.h"

namespace kernfit {
namespace {

using Pins = std::vector<const Pin*>;

std::string lead_of(const Pin& pin, const Catalogue& catalogue) {
  if (pin.name.starts_with("jax")) return "jaxlib";
  if (!pin.name.starts_with("torch") || pin.name == "torch") return pin.name;
  spend(catalogue.builds.size() * kStepsPerComparison);
  const std::string lead = catalogue.lead_of(pin.name);
  return lead.empty() ? pin.name : lead;
}

std::string specifier_of(const Pin& pin) {
  return pin.locked.empty() ? pin.admitted : "==" + pin.locked.str();
}

bool allows(const Pin& pin, const Build& build) {
  const bool is_own = pin.name == build.package || pin.name.starts_with("jax-");
  const std::string version = is_own ? build.version : build.companion(pin.name);
  return !version.empty() &&
         admits(specifier_of(pin), version + (build.variant.empty() ? "" : "+" + build.variant));
}

// What one run of an installer is told about one package.
class Request {
 public:
  Request(std::string name, Pins pins, const Pins& step, const LibraryVersion& python,
          const ProjectOptions& options, const Catalogue& catalogue)
      : name_(std::move(name)),
        pins_(std::move(pins)),
        step_(step),
        python_(python),
        options_(options),
        catalogue_(catalogue) {
    const auto* own = find_first(
        pins_, [&](const Pin* pin) { return pin->name == name_ && !pin->admitted.empty(); });
    if (own == nullptr) own = find_first(pins_, [&](const Pin* pin) { return pin->name == name_; });
    main_ = own != nullptr ? *own : pins_.front();
    exact_ = main_->name == name_ ? exact_version(specifier_of(*main_)) : "";
    extras_ = cuda_extras();
    conda_cuda_ = conda_cuda();
    spend(catalogue.builds.size() * kStepsPerComparison + step.size() * kStepsPerComparison);
  }

  Resolved answer() const {
    Resolved resolved{name_,   std::nullopt, exact_, pins_,
                      place(), "",           false,  main_->is_conditional};
    const std::string variant = named_variant();
    resolved.doubt = doubt_about_choice();
    if (main_->specifier.is_private() || main_->locked.is_private() || main_->url.is_private())
      resolved.version = release_of(exact_).parts.size() > 1 ? release_of(exact_).str() : "";
    if (!std::ranges::all_of(
            pins_,
            [](const Pin* pin) { return pin->specifier.is_known() && pin->url.is_known(); }) ||
        contains(variant, {&Traced::kUnknown, 1})) {
      resolved.origin = "its version or index is computed during the build";
    } else if (is_for_cpu(variant)) {
      resolved.build.emplace().package = name_;
      resolved.build->version = resolved.version;
      resolved.origin = name_ == "jaxlib" ? "nothing asks for its CUDA plugin"
                                          : "this asks for a build without CUDA";
    } else if (const std::string doubt = find_doubt(variant); !doubt.empty()) {
      resolved.origin = doubt;
    } else if (const Build* build = choose(variant)) {
      resolved.build = *build;
      resolved.origin = origin_of(*build);
      resolved.conflict = find_conflict(*build);
      resolved.brings_cuda =
          !build->needs_system_cuda() ||
          (!extras_.empty() && !contains(extras_, "local") &&
           (!build->extra.empty() || contains(extras_, "pip") || name_ != "jaxlib"));
    } else {
      resolved.origin = "kernfit's catalogue has no such build";
    }
    return resolved;
  }

 private:
  std::string place() const {
    if (!main_->locked.empty() && main_->specifier.empty()) return main_->locked.place();
    return main_->written_name.place();
  }

  std::string doubt_about_choice() const {
    if (!main_->pin_doubt.empty()) return main_->pin_doubt;
    if (!main_->url.empty()) return "";
    if (!main_->version_doubt.empty() && exact_.empty()) return main_->version_doubt;
    if (contains(exact_, "+")) return "";
    if (!main_->index_doubt.empty()) return main_->index_doubt;
    std::set<std::string> variants;
    for (const Traced& index : main_->indexes) variants.insert(variant_of_index(index.str()));
    variants.erase("");
    if (variants.size() > 1) return "its indexes have different builds";
    const auto is_second = [](const Traced& index) { return !is_makers_index(index.str()); };
    if (main_->installer == Installer::kUv && !variants.empty() &&
        std::ranges::any_of(main_->indexes, is_second))
      return "kernfit does not follow the order of uv's indexes";
    const bool is_outranked =
        is_conda() && name_ == "torch" && first_channel() == "conda-forge" &&
        has_index("pytorch") && main_->build.empty() &&
        std::ranges::none_of(step_, [](const Pin* pin) { return pin->name == "pytorch-cuda"; });
    return is_outranked
               ? "conda-forge outranks the channel pytorch, and its build may be for the CPU"
               : "";
  }

  // Companions are mostly made for one release of their lead.
  std::string find_conflict(const Build& build) const {
    for (const Pin* pin : pins_) {
      const std::string own = build.companion(pin->name);
      if (name_ == "torch" && !own.empty() && !specifier_of(*pin).empty() && !allows(*pin, build))
        return pin->name + " " + own + " goes with it, and " + pin->written_name.place() +
               " asks for another";
    }
    return "";
  }

  std::string first_channel() const {
    spend(main_->indexes.size() * kStepsPerComparison);
    const Traced* first = find_first(main_->indexes, [](const Traced& each) {
      return each == "pytorch" || each == "conda-forge";
    });
    return first != nullptr ? first->str() : "";
  }

  std::string cuda_extras() const {
    std::string all;
    for (const Pin* pin : pins_)
      all += pin->name.starts_with("jax-") ? pin->name.substr(4) : pin->extras.str();
    return contains(all, "cuda") || contains(all, "ctk") ? all : "";
  }

  // "cu111" or "cpu", where a version, an address or the only index says so.
  std::string named_variant() const {
    for (const Pin* pin : pins_) {
      const std::string version = exact_version(specifier_of(*pin));
      if (contains(version, "+") && (pin == main_ || exact_.empty()))
        return version.substr(version.find('+') + 1);
    }
    if (!main_->url.empty()) return variant_of_index(main_->url.str());
    for (const Traced& index : main_->indexes) {
      if (!main_->has_default_index && is_makers_index(index.str()))
        return variant_of_index(index.str());
    }
    return "";
  }

  bool is_conda() const { return main_->installer == Installer::kConda; }

  bool is_for_cpu(const std::string& variant) const {
    if (is_conda())
      return contains(main_->build.str(), "cpu") ||
             std::ranges::any_of(step_, [](const Pin* pin) { return pin->name == "cpuonly"; });
    const bool has_cpu_index = std::ranges::any_of(
        main_->indexes, [](const Traced& index) { return variant_of_index(index.str()) == "cpu"; });
    if (name_ == "torch" && (variant.empty() ? has_cpu_index : !variant.starts_with("cu")))
      return true;
    if (name_ == "jaxlib") return variant.empty() && extras_.empty() && main_->url.empty();
    const auto is_default = [&](const CpuDefault& row) {
      return row.package == name_ && row.platform == options_.platform &&
             row.versions.holds(exact_.empty() ? "999" : exact_);
    };
    return name_ == "tensorflow-cpu" ||
           (variant.empty() && main_->indexes.empty() &&
            find_first(catalogue_.cpu_defaults, is_default) != nullptr);
  }

  bool has_index(std::string_view part) const {
    return std::ranges::any_of(main_->indexes, [&](const Traced& index) {
      spend(kStepsPerComparison + index.size());
      return contains(index.str(), part);
    });
  }

  // "10.1" from the build string, or from the toolkit's pin.
  std::string conda_cuda() const {
    static const RE2 kInBuild(R"(cuda(\d{1,2})\.?(\d)(?:\D|$))");
    std::string major;
    std::string minor;
    if (RE2::PartialMatch(main_->build.str(), kInBuild, &major, &minor))
      return "==" + major + "." + minor + ".*";
    const auto* pin = find_first(
        step_, [](const Pin* each) { return is_cuda_pin(*each) && !each->admitted.empty(); });
    if (pin == nullptr) return "";
    LibraryVersion version = release_of((*pin)->admitted.substr(2));
    version.parts.resize(std::min<std::size_t>(version.parts.size(), 2));
    return (*pin)->admitted.starts_with("==") ? "==" + version.str() + ".*" : (*pin)->admitted;
  }

  std::string find_doubt(const std::string& variant) const {
    if (!main_->url.empty() && exact_.empty())
      return "it is built from source, or comes from an address that does not tell its build";
    if (name_ == "torch" && has_index("nightly")) return "nightly builds change daily";
    if (is_conda() && name_ == "torch" && conda_cuda_.empty())
      return "nothing pins its CUDA version, so conda chooses by the machine that it runs on";
    const bool is_among_rocm = variant.empty() && has_index("torch_stable") &&
                               !is_older(release_of(exact_), {{1, 8}}) &&
                               is_older(release_of(exact_), {{2, 4}});
    return is_among_rocm
               ? "that page of links has many builds of this version, and the pin names none"
               : "";
  }

  bool is_offered(const Build& build, const std::string& variant) const {
    if (build.platform != options_.platform || build.channel.empty() == is_conda()) return false;
    if (is_conda()) {
      const bool is_listed = std::ranges::count(main_->indexes, build.channel, &Traced::str) > 0;
      return is_listed && (build.channel == first_channel() || build.channel == "pytorch") &&
             admits(conda_cuda_, build.cuda->str());
    }
    if (!variant.empty())
      return build.variant == variant ||
             (main_->url.empty() ? false : build.file.starts_with(variant + "/"));
    if (name_ == "jaxlib") {
      static const RE2 kRelease(R"(cuda(\d+))");
      std::string digits;
      spend(extras_.size() * kStepsPerMatchedByte);
      RE2::PartialMatch(extras_, kRelease, &digits);
      return digits.empty() ? build.cuda->major < 13
                            : std::to_string(build.cuda->packed()).starts_with(digits);
    }
    const bool is_linked =
        has_index("torch_stable") && is_older(release_of(build.version), {{1, 8}});
    return build.is_default || (!exact_.empty() && build.variant.empty()) ||
           (!build.variant.empty() && (is_linked || has_index("/" + build.variant)));
  }

  // The newest, and of one version the last by its local version, as pip orders them.
  const Build* choose(const std::string& variant) const {
    const auto order = [&](const Build* build) {
      const bool is_wheel = build->channel.empty();
      return std::tuple(
          release_of(build->version).parts, !build->extra.empty(), build->channel == "pytorch",
          is_wheel && !build->is_plain && !(build->is_default && !has_index("/" + build->variant))
              ? build->variant
              : "",
          build->is_default, build->cuda);
    };
    const bool is_pinned = main_->name == name_ && !specifier_of(*main_).empty();
    for (const bool heeds_companions : {true, false}) {
      const Build* best = nullptr;
      for (const Build* build : catalogue_.builds_of(name_)) {
        const auto is_allowed = [&](const Pin* pin) {
          spend(kStepsPerItem);
          return specifier_of(*pin).empty() || (!heeds_companions && pin->name != name_) ||
                 allows(*pin, *build);
        };
        if ((!exact_.empty() || build->has_wheel_for(python_)) && is_offered(*build, variant) &&
            std::ranges::all_of(pins_, is_allowed) &&
            (best == nullptr || order(best) < order(build))) {
          best = build;
        }
      }
      if (best != nullptr || !is_pinned) return best;
    }
    return nullptr;
  }

  std::string origin_of(const Build& build) const {
    std::string origin =
        build.is_default && build.cuda && name_ == "torch" && named_variant().empty()
            ? "the default wheel, for CUDA " + build.cuda->str()
            : build.str();
    if (!build.channel.empty()) origin += ", of conda's channel " + build.channel;
    if (!main_->locked.empty()) return origin + ", locked at " + main_->locked.place();
    if (!main_->lock_command.empty()) origin += ", once you have run " + main_->lock_command;
    if (!exact_.empty() || main_->admitted == "==" + build.version + ".*") return origin;
    return origin + "; the newest that this allows" +
           (python_.parts.empty() ? "" : " on Python " + python_.str());
  }

  std::string name_;
  Pins pins_;
  const Pins& step_;
  const LibraryVersion& python_;
  const ProjectOptions& options_;
  const Catalogue& catalogue_;
  const Pin* main_ = nullptr;
  std::string exact_;
  std::string extras_;
  std::string conda_cuda_;
};

std::optional<Resolved> resolve_image(const Traced& reference, const Knowledge& knowledge) {
  const FrameworkImage* image = identify_image(reference, knowledge).framework_image;
  if (image == nullptr) return std::nullopt;
  Resolved resolved{image->build.package,
                    image->build,
                    image->build.version,
                    {},
                    reference.place(),
                    "it comes with the image",
                    true,
                    false};
  // NVIDIA builds its own.
  for (const Build* build : knowledge.catalogue().builds_of(resolved.name)) {
    const bool is_alike = resolved.name != "torch" ||
                          (build->cuda == image->build.cuda && build->channel != "conda-forge");
    if (image->repository.starts_with("nvidia/") || build->version != resolved.version ||
        !is_alike || build->platform != image->build.platform)
      continue;
    if (resolved.build->code.empty() || build->channel == image->build.channel)
      resolved.build = *build;
  }
  if (!resolved.build->cuda) resolved.build.reset();
  return resolved;
}

bool is_satisfied(const Resolved& installed, const Pins& pins) {
  return std::ranges::all_of(pins, [&](const Pin* pin) {
    const bool asks_nothing = specifier_of(*pin).empty() && pin->url.empty();
    if (pin->upgrades || contains(pin->extras.str(), "cuda")) return false;
    if (asks_nothing || pin->is_constraint) return true;
    if (!installed.build ||
        (pin->name != installed.name && installed.build->companion(pin->name).empty()))
      return exact_version(specifier_of(*pin)).empty();
    return allows(*pin, *installed.build);
  });
}

// A build for the CPU, or a second one, under a condition is only another branch.
void install(Resolved fresh, Resolved* installed, std::vector<Resolved>& all) {
  if (installed == nullptr) return all.push_back(std::move(fresh));
  const bool lacks_cuda = fresh.build && !fresh.build->cuda;
  const bool had_cuda = !installed->build || installed->build->cuda;
  const std::string& former = installed->pins.empty() ? fresh.pins.front()->environment
                                                      : installed->pins.front()->environment;
  const std::string& latter = fresh.pins.front()->environment;
  if (!former.empty() && !latter.empty() && former != latter)
    fresh.conflict = "another environment gets another build at " + installed->place;
  if (!fresh.is_conditional || !had_cuda || (!lacks_cuda && !installed->is_conditional))
    *installed = std::move(fresh);
}

std::map<std::string, Pins> group_by_lead(const Pins& step, const Catalogue& catalogue) {
  std::map<std::string, Pins> by_lead;
  for (const Pin* pin : step) {
    if (!is_cuda_pin(*pin) && pin->name != "cpuonly")
      by_lead[lead_of(*pin, catalogue)].push_back(pin);
  }
  return by_lead;
}

void add_doubts(const Declaration& declaration, const LibraryVersion& python,
                const Knowledge& knowledge, Resolved& resolved) {
  spend(declaration.uninstalled.size() * kStepsPerItem);
  for (const Traced& name : declaration.uninstalled) {
    if (normalise_name(name.str()) == resolved.name)
      resolved.doubt = "it is uninstalled at " + name.place();
  }
  if (!resolved.build || !resolved.version.empty()) return;
  const Traced& held = declaration.held_package;
  const bool is_open = std::ranges::none_of(
      resolved.pins, [](const Pin* pin) { return specifier_of(*pin).starts_with("=="); });
  if (!held.empty() && is_open && resolved.conflict.empty() && resolved.build->cuda)
    resolved.conflict = "its version is left open, and " + held.shown() + " at " + held.place() +
                        " may need an older one";
  if (!python.parts.empty() || declaration.image.empty()) return;
  if (!identify_image(declaration.image, knowledge).cuda)
    resolved.doubt = "the release depends on the image's Python, which the catalogue lacks";
}

std::vector<Resolved> resolve_for(Pythons pythons, const LibraryVersion& python,
                                  const Declaration& declaration, const ProjectOptions& options,
                                  const Knowledge& knowledge) {
  const Catalogue& catalogue = knowledge.catalogue();
  std::vector<Resolved> all;
  if (auto own =
          declaration.image.empty() ? std::nullopt : resolve_image(declaration.image, knowledge))
    all.push_back(*own);

  std::map<int, Pins> steps;
  for (const Pin& pin : declaration.pins) {
    if ((pin.pythons & pythons) != 0) steps[pin.step].push_back(&pin);
  }
  for (const auto& [number, step] : steps) {
    for (const auto& entry : group_by_lead(step, catalogue)) {
      const Pins& pins = entry.second;
      if (std::ranges::all_of(pins, &Pin::is_constraint)) continue;
      Resolved* installed =
          find_first(all, [&](const Resolved& each) { return each.name == entry.first; });
      if (installed != nullptr && is_satisfied(*installed, pins)) {
        if (!installed->pins.empty())
          installed->pins.insert(installed->pins.end(), pins.begin(), pins.end());
      } else if (installed == nullptr && !declaration.image.empty() &&
                 contains(to_lower(declaration.image.str()), entry.first) &&
                 is_satisfied({}, pins)) {
        continue;  // an image that the catalogue lacks has it already
      } else {
        install(Request(entry.first, pins, step, python, options, catalogue).answer(), installed,
                all);
      }
    }
  }
  for (Resolved& each : all) add_doubts(declaration, python, knowledge, each);
  return all;
}

// Into runs of Pythons that get the same pins, the newest first.
std::vector<Pythons> part_pythons(const std::vector<Pin>& pins, Pythons allowed) {
  std::vector<Pythons> parts;
  for (Pythons python = std::bit_floor(allowed); python != 0; python >>= 1) {
    if ((python & allowed) == 0) continue;
    spend(pins.size() * kStepsPerComparison);
    const auto is_alike = [&](const Pin& pin) {
      return ((pin.pythons & python) != 0) == ((pin.pythons & parts.back()) != 0);
    };
    if (parts.empty() || !std::ranges::all_of(pins, is_alike)) parts.push_back(0);
    parts.back() |= python;
  }
  return parts;
}

bool is_same_build(const Resolved& a, const Resolved& b) {
  return a.name == b.name && a.place == b.place && a.build.has_value() == b.build.has_value() &&
         (!a.build || a.build->str() == b.build->str());
}

}  // namespace

bool is_cuda_pin(const Pin& pin) {
  return pin.installer == Installer::kConda &&
         (pin.name.starts_with("cuda") || pin.name == "pytorch-cuda");
}

std::vector<Resolved> resolve(const Declaration& declaration, const ProjectOptions& options,
                              const Knowledge& knowledge) {
  const LibraryVersion& stated = options.stated_python(declaration);
  const std::vector<Pythons> parts = part_pythons(
      declaration.pins, stated.parts.empty() ? declaration.pythons : only_python(stated));
  std::vector<Resolved> all;
  for (const Pythons pythons : parts) {
    const LibraryVersion python = stated.parts.empty() ? newest_of(pythons) : stated;
    for (Resolved& each : resolve_for(pythons, python, declaration, options, knowledge)) {
      each.python = python;
      if (parts.size() > 1) each.pythons = describe_pythons(pythons);
      Resolved* same =
          find_first(all, [&](const Resolved& other) { return is_same_build(other, each); });
      if (same != nullptr) {
        same->pythons = each.pythons + ", " + same->pythons;
      } else {
        all.push_back(std::move(each));
      }
    }
  }
  for (Resolved& each : all) {
    if (std::ranges::count(all, each.name, &Resolved::name) == 1) each.pythons.clear();
  }
  return all;
}

}  // namespace kernfit
