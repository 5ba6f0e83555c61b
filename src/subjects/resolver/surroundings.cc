#include "subjects/resolver/surroundings.h"

#include <re2/re2.h>

#include "base/text.h"
#include "os/system.h"
#include "subjects/binaries/library_names.h"

namespace kernfit::subjects {
namespace {

bool readme_asks_for_cuda(const Project& project) {
  static const RE2 kAsks(
      R"((?i)cudnn|cublas|cuda[ -]toolkit|cuda:? *(>=|≥|v|version)? *\d|nvcc|CUDA_HOME)",
      RE2::Latin1);
  const auto asks = [&](const char* name) {
    return RE2::PartialMatch(project.sources.peek(name, kMiB).value_or(""), kAsks);
  };
  return !project.is_one_file &&
         std::ranges::any_of(
             std::array{"README.md", "README.rst", "readme.md", "README", "INSTALL.md"}, asks);
}

}  // namespace

Surroundings::Surroundings(const Declaration& declaration, const Project& project,
                           const Replay& replay, const Knowledge& knowledge)
    : knowledge_(knowledge), compiler_(project.options.toolkit) {
  static const RE2 kInstallsCuda(
      R"((?i)(apt|apt-get|dnf|yum) (.|\\\n)*(cuda-|libcublas|nvidia-cuda)|cuda_[\d._]+linux\.run|COPY .*--from=\S*cuda)",
      RE2::Latin1);
  static const RE2 kComment(R"((?m)^[ \t]*#.*)", RE2::Latin1);
  text_ = project.sources.peek(declaration.path, kMiB).value_or("");
  for (const std::string& path : declaration.included)
    text_ += project.sources.peek(path, kMiB / 16).value_or("");
  RE2::GlobalReplace(&text_, kComment, "");
  is_image_ = declaration.kind == DeclarationKind::kDockerfile || !declaration.image.empty();
  is_this_machine_ = !is_image_ && !compiler_ &&
                     Platform::parse(os::system_names().platform) == project.options.platform;
  is_left_to_user_ = !is_image_ && !compiler_ && readme_asks_for_cuda(project);
  // Which CUDA this machine has says nothing about the one that the user will install.
  is_this_machine_ = is_this_machine_ && !is_left_to_user_;
  if (compiler_ && !is_image_) toolkits_.push_back(*compiler_);
  has_cudnn_ = !toolkits_.empty();
  const ImageFacts image = identify_image(declaration.image, knowledge);
  is_unknown_ = RE2::PartialMatch(text_, kInstallsCuda) ||
                (!declaration.image.empty() && !image.cuda) ||
                (!is_image_ && !is_this_machine_ && !compiler_);
  add_image(image, declaration);
  add_conda_toolkits(declaration);
  add_stated_builds(replay);
}

void Surroundings::add_image(const ImageFacts& image, const Declaration& declaration) {
  if (image.has_compiler) compiler_ = image.cuda;
  if (image.cuda && image.has_libraries) toolkits_.push_back(*image.cuda);
  runtime_ = image.cuda;
  const bool installs_cudnn = std::ranges::any_of(
      declaration.apt_pins, [](const AptPin& pin) { return contains(pin.name.str(), "cudnn"); });
  has_cudnn_ = has_cudnn_ || installs_cudnn || !image.cudnn.parts.empty();
  if (!installs_cudnn) cudnn_ = image.cudnn;
}

void Surroundings::add_conda_toolkits(const Declaration& declaration) {
  for (const Pin& pin : declaration.pins) {
    const LibraryVersion release =
        release_of(pin.admitted.substr(std::min<std::size_t>(2, pin.admitted.size())));
    if (!is_cuda_pin(pin)) continue;
    if (release.parts.size() > 1) toolkits_.push_back({release.parts[0], release.parts[1]});
    is_unknown_ = is_unknown_ || release.parts.size() < 2;
    has_cudnn_ = has_cudnn_ || mentions("cudnn");
  }
}

void Surroundings::add_stated_builds(const Replay& replay) {
  for (const Resolved& each : replay.stated) {
    if (const Framework* framework = knowledge_.software().framework_of_package(each.name))
      frameworks_.insert(framework->name);
    if (each.name != "torch") continue;
    if (each.build && each.build->cuda) toolkits_.push_back(*each.build->cuda);
    is_unknown_ = is_unknown_ || !each.build;
    if (!has_cudnn_ && each.build) cudnn_ = each.build->cudnn;
    has_cudnn_ = true;
  }
}

bool Surroundings::turns_on(const Texts& switches, const os::Environment& variables) const {
  const RE2 is_on("(" + join(switches, "|") + R"()(:BOOL)?=["']?(?i:on|1|true|yes)\b)",
                  RE2::Latin1);
  return RE2::PartialMatch(text_, is_on) ||
         (!is_image_ && RE2::PartialMatch(variables.get("CMAKE_ARGS").value_or(""), is_on));
}

bool Surroundings::is_supplied(const MissingLibrary& library) const {
  if (!library.framework.empty()) return frameworks_.contains(library.framework);
  // Whether the system's ordinary libraries are there is for the installed environment to show.
  if (library.family.empty() || is_left_to_user_) return true;
  if (library.elsewhere && mentions("LD_LIBRARY_PATH")) return true;
  const std::vector<const Supply*> rows = knowledge_.software().supplies_of(library.name);
  if (has_stem(library.name, {"cudnn*"})) {
    const LibraryVersion wanted = version_in_name(library.name);
    return has_cudnn_ &&
           (cudnn_.parts.empty() || wanted.parts.empty() || wanted.parts[0] == cudnn_.parts[0]);
  }
  const auto has_it = [&](ToolkitVersion cuda) {
    return rows.empty() ||
           std::ranges::any_of(rows, [&](const Supply* row) { return row->toolkits.holds(cuda); });
  };
  return std::ranges::any_of(toolkits_, has_it) ||
         (runtime_ && has_stem(library.name, {"cudart"}) && has_it(*runtime_));
}

Texts Surroundings::supply(Component& component) const {
  Loading& loading = component.loading;
  Texts left_to_user;
  for (const MissingLibrary& each : loading.missing) {
    if (is_left_to_user_ && !each.family.empty()) left_to_user.push_back(each.name);
  }
  std::erase_if(loading.missing, [&](const MissingLibrary& each) { return is_supplied(each); });
  if (is_unknown_ && !loading.missing.empty()) {
    component.declared()->doubt = "it needs " + loading.missing.front().name +
                                  ", and kernfit cannot tell whether that will be there";
    loading.missing.clear();
  }
  for (CompilerChoice& choice : loading.compilers) {
    if (choice.is_found()) continue;
    const bool is_library = choice.tool == "NVRTC";
    choice.release = compiler_                          ? compiler_
                     : is_library && !toolkits_.empty() ? std::optional(toolkits_.front())
                                                        : std::nullopt;
    choice.found_by = "the project's toolkit";
  }
  if (is_unknown_ || is_left_to_user_)
    std::erase_if(loading.compilers, [](const CompilerChoice& each) { return !each.is_found(); });
  return left_to_user;
}

}  // namespace kernfit::subjects
