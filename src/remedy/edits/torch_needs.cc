#include "remedy/edits/torch_needs.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "remedy/edits/removal.h"
#include "subjects/project/versions.h"

namespace kernfit::remedy {
namespace {

struct TorchNeed {
  std::string_view name;
  std::string_view from;  // the release of torch; it holds until the package's next row
  std::string_view sign;
  std::string_view version;
};

// From the metadata of torch 2.14.0 and 2.16.0, and from pip's errors in pytorch/pytorch#145225 and
// #148575, ih-lab/FEMI#5, octotools/octotools#6 and tenstorrent/tt-forge-onnx#1544.
constexpr std::array<TorchNeed, 8> kTorchNeeds = {{
    {"sympy", "2.5", "==", "1.13.1"},
    {"sympy", "2.7", ">=", "1.13.3"},
    {"typing-extensions", "2.3", ">=", "4.8.0"},
    {"typing-extensions", "2.6", ">=", "4.10.0"},
    {"typing-extensions", "2.16", ">=", "4.15.0"},
    {"setuptools", "2.14", ">=", "77.0.3"},
    {"networkx", "2.14", ">=", "2.5.1"},
    {"fsspec", "2.14", ">=", "0.8.5"},
}};

bool is_torch_from(const Build& build, std::string_view release) {
  return !is_older(release_of(build.version), release_of(release));
}

const TorchNeed* need_for(const std::string& name, const Build& build) {
  const TorchNeed* found = nullptr;
  for (const TorchNeed& need : kTorchNeeds) {
    if (need.name == name && is_torch_from(build, need.from)) found = &need;
  }
  return found;
}

// Poetry's "1.12" and "^1.12" too.
std::string admitted_by(const WrittenPin& pin) {
  const std::string_view text = pin.specifier.text();
  return text.ends_with('"') ? subjects::from_poetry(split(text, '"').at(1)) : std::string(text);
}

bool meets(const WrittenPin& pin, const TorchNeed& need) {
  const std::string admitted = admitted_by(pin);
  if (admitted.empty() || subjects::admits(admitted, need.version)) return true;
  const std::size_t digit = std::min(admitted.find_first_of("0123456789"), admitted.size());
  return need.sign == ">=" &&
         is_older(release_of(need.version), release_of(admitted.substr(digit)));
}

std::vector<WrittenPin> set_by_old_torch(const Build& old, const Build& build,
                                         const subjects::Declaration& declaration,
                                         const SourceFiles& files) {
  static const RE2 kToolkit(pin_pattern("cuda-toolkit|cuda-bindings"));
  std::vector<WrittenPin> pins = find_pins(files, kToolkit);
  // A pin with the extra nvcc is there for the compiler and not for torch, so it stays.
  std::erase_if(pins, [](const WrittenPin& pin) { return contains(pin.whole.text(), "nvcc"); });
  for (const subjects::Pin& pin : declaration.bystanders) {
    const std::optional<subjects::SourceSpan> name = pin.written_name.span();
    if (name && !is_lock_file(*name->file)) pins.push_back(pin_at(*name->file, name->begin));
  }
  const bool keeps_triton =
      release_of(old.version) == release_of(build.version) || !is_set_by_torch("triton", build);
  std::erase_if(pins, [&](const WrittenPin& pin) {
    return !is_set_by_torch(pin.name, old) || !pin.has_ceiling() ||
           pin.specifier.text().ends_with('"') || (pin.name == "triton" && keeps_triton);
  });
  return pins;
}

}  // namespace

bool is_set_by_torch(const std::string& name, const Build& build) {
  static const RE2 kLibrary(
      "nvidia-(?:cublas|cuda-(?:cupti|nvrtc|runtime)|cudnn|cufft|cufile|curand|cusolver|"
      "cusparse(?:lt)?|nccl|nvjitlink|nvshmem|nvtx)(?:-cu(\\d+))?");
  if (build.package != "torch" || !build.cuda || !build.channel.empty()) return false;
  if (name == "triton") return is_torch_from(build, "2.0");
  if (name == "cuda-toolkit" || name == "cuda-bindings") return is_torch_from(build, "2.14");
  // From CUDA 13 on, most of the names have no suffix.
  std::string major;
  return RE2::FullMatch(name, kLibrary, &major) && is_torch_from(build, "1.13") &&
         (major.empty() ? build.cuda->major >= 13 : major == std::to_string(build.cuda->major));
}

std::vector<WrittenPin> unmet_torch_needs(const Build& build, const SourceFiles& files) {
  static const RE2 kNames(pin_pattern("sympy|typing-extensions|setuptools|networkx|fsspec"));
  if (build.package != "torch" || !build.channel.empty()) return {};
  std::vector<WrittenPin> pins = find_pins(files, kNames);
  std::erase_if(pins, [&](const WrittenPin& pin) {
    const TorchNeed* need = need_for(pin.name, build);
    // Build requirements are installed in an environment of their own.
    const bool is_for_build = trim(line_before(pin.whole)).starts_with("requires");
    return need == nullptr || is_for_build || meets(pin, *need);
  });
  return pins;
}

std::vector<Step> edit_torch_needs(const Build& old, const Build& build,
                                   const subjects::Declaration& declaration,
                                   const subjects::Project& project, Edits& edits) {
  if (build.package != "torch" || !build.channel.empty()) return {};
  const SourceFiles files = files_of(declaration, project);
  std::vector<Step> changes;
  for (const WrittenPin& pin : unmet_torch_needs(build, files)) {
    const std::string version(need_for(pin.name, build)->version);
    if (is_for_other_platform(pin.whole, project) ||
        subjects::exact_version(pin.specifier.text()).empty() ||
        contains(pin.specifier.text(), "$") || !pin.specifier.text().starts_with("=="))
      continue;
    edits.name(pin.whole);
    edits.replace(pin.specifier, "==" + version);
    changes.emplace_back(ChangePin{.build = pin.name + " " + version, .is_needed_by_torch = true});
  }
  std::vector<WrittenPin> stale = set_by_old_torch(old, build, declaration, files);
  std::erase_if(stale,
                [&](const WrittenPin& pin) { return is_for_other_platform(pin.whole, project); });
  std::set<std::string> names;
  for (const WrittenPin& pin : stale) names.insert(pin.name);
  if (!names.empty()) changes.emplace_back(RemovePins{{names.begin(), names.end()}});
  remove_pins(std::move(stale), project, edits);
  return changes;
}

}  // namespace kernfit::remedy
