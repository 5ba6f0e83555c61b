#include "subjects/project/resolve.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/text.h"
#include "subjects/project/build_request.h"
#include "subjects/project/images.h"
#include "subjects/project/series_build.h"
#include "subjects/project/versions.h"

namespace kernfit::subjects {
namespace {

std::optional<Resolved> resolve_image(const Traced& reference, const Knowledge& knowledge) {
  const ImageFacts facts = identify_image(reference, knowledge);
  if (const auto& build = facts.stated_build)
    return Resolved{
        build->package, build, "", {}, reference.place(), "the image's tag tells its CUDA",
        true,           false};
  const FrameworkImage* image = facts.framework_image;
  if (image == nullptr) return std::nullopt;
  Resolved resolved{image->build.package,
                    image->build,
                    image->build.version,
                    {},
                    reference.place(),
                    "it comes with the image",
                    true,
                    false};
  // The catalogue's build of the same release gives the architectures, unless NVIDIA has built its
  // own.
  for (const Build* build : knowledge.catalogue().builds_of(resolved.name)) {
    const bool is_alike = resolved.name != "torch"
                              ? build->channel.empty()
                              : build->cuda == image->build.cuda && build->channel != "conda-forge";
    if (image->repository.starts_with("nvidia/") || build->version != resolved.version ||
        !is_alike || build->platform != image->build.platform)
      continue;
    if (resolved.build->code.empty() || build->channel == image->build.channel)
      resolved.build = *build;
  }
  // The tag gives the major release of cuDNN, as in 1.0.1-cuda10.0-cudnn7.
  if (resolved.build->cudnn.parts.empty())
    resolved.build->cudnn = release_of(Traced(image->tag).after("-cudnn").str());
  if (!resolved.build->cuda) resolved.build.reset();
  return resolved;
}

bool is_satisfied(const Resolved& installed, const Pins& pins) {
  return std::ranges::all_of(pins, [&](const Pin* pin) {
    const bool asks_nothing = specifier_of(*pin).empty() && pin->url.empty();
    if (pin->upgrades || contains(pin->extras.str(), "cuda")) return false;
    if (asks_nothing || pin->is_constraint || takes_any_torch(*pin)) return true;
    if (!installed.build || installed.build->version.empty() ||
        (pin->name != installed.name && installed.build->companion(pin->name).empty()))
      return exact_version(specifier_of(*pin)).empty();
    return allows(*pin, *installed.build);
  });
}

// A later install replaces an earlier one. But one under a condition is only another branch if it
// is for the CPU, or if the earlier one was under a condition too.
void install(Resolved fresh, Resolved* installed, std::vector<Resolved>& all) {
  if (installed == nullptr) return all.push_back(std::move(fresh));
  const bool lacks_cuda = fresh.build && !fresh.build->cuda;
  const bool had_cuda = !installed->build || installed->build->cuda;
  const std::string& former = installed->pins.empty() ? fresh.pins.front()->environment
                                                      : installed->pins.front()->environment;
  const std::string& latter = fresh.pins.front()->environment;
  if (!former.empty() && !latter.empty() && former != latter)
    fresh.conflict = "another environment gets another build at " + installed->place.str();
  if (!fresh.is_conditional || !had_cuda || (!lacks_cuda && !installed->is_conditional))
    *installed = std::move(fresh);
}

std::map<std::string, Pins> group_by_lead(const Pins& step, const Catalogue& catalogue) {
  std::map<std::string, Pins> by_lead;
  for (const Pin* pin : step) {
    if (!is_cuda_pin(*pin) && pin->name != "cpuonly")
      by_lead[lead_of(pin->name, catalogue)].push_back(pin);
  }
  return by_lead;
}

void add_doubts(const Declaration& declaration, const LibraryVersion& python,
                const Knowledge& knowledge, Resolved& resolved) {
  for (const Traced& name : declaration.uninstalled) {
    if (normalise_name(name.str()) == resolved.name)
      resolved.doubt = "it is uninstalled at " + name.place().str();
  }
  if (!resolved.build || !resolved.version.empty()) return;
  const Traced& held = declaration.held_package;
  const bool is_open = std::ranges::none_of(
      resolved.pins, [](const Pin* pin) { return specifier_of(*pin).starts_with("=="); });
  if (!held.empty() && is_open && resolved.conflict.empty() && resolved.build->cuda)
    resolved.conflict = "its version is left open, and " + held.shown() + " at " +
                        held.place().str() + " may need an older one";
  if (!python.parts.empty() || declaration.image.empty()) return;
  const ImageFacts image = identify_image(declaration.image, knowledge);
  if (resolved.pins.empty() || (image.cuda && image.is_listed() && !(image.is_old() && is_open)))
    return;
  resolved.doubt = "the release depends on the image's Python, which the catalogue lacks";
  if (!image.is_old() || !is_open) return;
  resolved.build.reset();
  resolved.origin = resolved.doubt;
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
        install(request_build(entry.first, pins, step, python, options, catalogue), installed, all);
      }
    }
  }
  for (Resolved& each : all) add_doubts(declaration, python, knowledge, each);
  hold_series_against_torch(all);
  return all;
}

// Splits the Pythons into ranges that get the same pins, the newest first.
std::vector<Pythons> split_pythons(const std::vector<Pin>& pins, Pythons allowed) {
  std::vector<Pythons> parts;
  for (Pythons python = std::bit_floor(allowed); python != 0; python >>= 1) {
    if ((python & allowed) == 0) continue;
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
         (!a.build ||
          (a.build->full_version() == b.build->full_version() && a.build->cuda == b.build->cuda));
}

}  // namespace

std::string lead_of(const std::string& name, const Catalogue& catalogue) {
  if (name.starts_with("jax")) return "jaxlib";
  if (!name.starts_with("torch") || name == "torch") return name;
  const std::string lead = catalogue.lead_of(name);
  return lead.empty() ? name : lead;
}

bool is_cuda_pin(const Pin& pin) {
  return pin.installer == Installer::kConda &&
         (pin.name.starts_with("cuda") || pin.name == "pytorch-cuda");
}

std::vector<Resolved> resolve(const Declaration& declaration, const ProjectOptions& options,
                              const Knowledge& knowledge) {
  const LibraryVersion& stated = options.stated_python(declaration);
  const std::vector<Pythons> parts = split_pythons(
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

}  // namespace kernfit::subjects
