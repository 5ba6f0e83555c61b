#include "remedy/edits/image_edits.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "subjects/project/images.h"

namespace kernfit::remedy {
namespace {

bool names_no_system(const std::string& last_field) {
  return last_field == "devel" || last_field == "runtime" || last_field == "base";
}

// The present one, or the nearest later Ubuntu.
std::string system_in(const CudaImage& image, const std::string& present, bool may_change) {
  if (std::ranges::count(image.systems, present) > 0) return present;
  // The old tags that name no system were for the oldest that is still offered, or older.
  if (names_no_system(present)) return system_in(image, "ubuntu18.04", may_change);
  const std::string* later = find_first(image.systems, [&](const std::string& each) {
    return each.starts_with("ubuntu") && present.starts_with("ubuntu") && each > present;
  });
  return may_change && later != nullptr ? *later : "";
}

std::string version_in(const std::string& apt_pin) {
  return apt_pin.substr(apt_pin.find('=') + 1);
}

}  // namespace

std::vector<const CudaImage*> possible_images(const subjects::Declaration& declaration,
                                              const Knowledge& knowledge) {
  const subjects::ImageFacts present = subjects::identify_image(declaration.image, knowledge);
  const auto pins = [&](std::string_view name) {
    return std::ranges::any_of(declaration.apt_pins, [&](const subjects::AptPin& pin) {
      return pin.name.str().starts_with(name);
    });
  };
  // A newer system is safe unless the project installs into the system's own Python, which would
  // change with it.
  const bool may_change_system = !declaration.has_system_python || declaration.pins.empty();
  std::vector<const CudaImage*> images;
  for (const CudaImage& image : knowledge.catalogue().cuda_images) {
    if (present.cuda_image == nullptr || image.is_deleted ||
        system_in(image, present.system.str(), may_change_system).empty())
      continue;
    if ((!present.cudnn_tag.empty() && image.cudnn_tags.empty()) ||
        (pins("libcudnn") && image.cudnn_apt.empty()) ||
        (pins("libnccl") && image.nccl_apt.empty())) {
      continue;
    }
    // Only the last update of each release is offered.
    if (!images.empty() && images.back()->cuda() == image.cuda()) images.pop_back();
    images.push_back(&image);
  }
  return images;
}

const CudaImage* image_for(const Build& build, const std::vector<const CudaImage*>& images) {
  const auto* found = find_first(images, [&](const CudaImage* image) {
    const LibraryVersion cudnn = release_of(version_in(image->cudnn_apt));
    const bool has_cudnn = !build.needs_system_cuda() || build.cudnn.parts.empty() ||
                           build.cuda_to ||
                           (!cudnn.parts.empty() && cudnn.parts[0] == build.cudnn.parts[0] &&
                            !is_older(cudnn, build.cudnn));
    return image->cuda().major == build.cuda->major && image->cuda() >= *build.cuda && has_cudnn;
  });
  return found != nullptr ? *found : nullptr;
}

std::string edit_image(const subjects::Declaration& declaration, const CudaImage& image,
                       const Knowledge& knowledge, Edits& edits) {
  std::vector<subjects::Traced> references = declaration.builder_images;
  references.push_back(declaration.image);
  std::string shown;
  for (const subjects::Traced& reference : references) {
    const subjects::ImageFacts present = subjects::identify_image(reference, knowledge);
    if (present.cuda_image == nullptr) continue;
    edits.name_image(reference);
    shown = reference.before("@").str();
    const auto change = [&](const subjects::Traced& field, const std::string& text) {
      if (field.empty() || text.empty()) return;
      edits.replace(field, text);
      shown = replace_all(shown, field.str(), text);
    };
    change(present.version, image.version);
    change(present.cudnn_tag, image.cudnn_tags.empty() ? "" : image.cudnn_tags.back());
    const std::string system = system_in(image, present.system.str(), true);
    change(present.system,
           (names_no_system(present.system.str()) ? present.system.str() + "-" : "") + system);
    // A digest would outrank the tag.
    edits.replace(reference.sub(reference.before("@").size()), "");
  }
  const bool is_same_major =
      subjects::identify_image(declaration.image, knowledge).cuda->major == image.cuda().major;
  for (const subjects::AptPin& pin : declaration.apt_pins) {
    if (pin.version.empty() && is_same_major) continue;
    edits.name(pin.name);
    edits.name(pin.version);
    const bool is_cudnn = pin.name.str().starts_with("libcudnn");
    const std::string& wanted = is_cudnn ? image.cudnn_apt : image.nccl_apt;
    std::string name = wanted.substr(0, wanted.find('='));
    if (contains(pin.name.str(), "-dev"))
      name.insert(std::min(name.find('-'), name.size()), "-dev");
    if (is_cudnn) edits.replace(pin.name, name);
    if (!pin.version.empty()) edits.replace(pin.version, version_in(wanted));
  }
  return shown;
}

bool edit_conda_compiler(const subjects::Declaration& declaration, ToolkitVersion from,
                         ToolkitVersion to, const subjects::Project& project,
                         const Knowledge& knowledge, Edits& edits) {
  // NVIDIA's channel has a label for each full release, and its images are numbered alike.
  std::string release;
  for (const CudaImage& image : knowledge.catalogue().cuda_images) {
    if (image.cuda() == to) release = image.version;
  }
  if (from == to || release.empty()) return false;
  const RE2 names(R"((?:label/cuda-|[\s"':]cuda(?:-toolkit|-nvcc|-compiler)?=)()" +
                  RE2::QuoteMeta(from.str()) + R"((?:\.\d+)?)\b)");
  const std::vector<subjects::SourceSpan> found =
      find_in_code(files_of(declaration, project), names);
  for (const subjects::SourceSpan& span : found) {
    edits.name(span);
    edits.replace(span, line_before(span).ends_with('-') ? release : to.str());
  }
  return !found.empty();
}

bool edit_toolkit_names(const subjects::Declaration& declaration, ToolkitVersion from,
                        ToolkitVersion to, const subjects::Project& project, Edits& edits) {
  static const RE2 kImage(R"((?im)^\s*FROM\s.*(nvidia/|pytorch/))");
  // The packages whose names have differed only in the release since CUDA 11.
  static const RE2 kLasting(
      "(cuda-(nvtx|cudart|nvcc|nvrtc|cupti|toolkit|libraries|compiler|command-line-tools|"
      "minimal-build|nvml)|lib(cublas|cufft|curand|cusolver|cusparse|npp|nvjpeg))(-dev)?");
  if (from == to) return false;
  const std::string suffix = "-" + replace_all(from.str(), ".", "-");
  const RE2 names(R"((?:\s|")((?:cuda|lib(?:cu|np|nv))[a-z-]*)" + suffix + R"(\b=?))");
  const SourceFiles files = files_of(declaration, project);
  std::vector<subjects::SourceSpan> found =
      find_in_code(files, RE2("(/usr/local/cuda-" + RE2::QuoteMeta(from.str()) + R"()\b)"));
  const std::size_t folders = found.size();
  for (const subjects::SourceSpan& package : find_in_code(files, names)) found.push_back(package);
  const bool has_other_images =
      find_in_code(files, kImage).size() > declaration.builder_images.size() + 1;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const subjects::SourceSpan& span = found[i];
    const std::string stem(span.text().substr(0, span.text().size() - suffix.size()));
    if (has_other_images ||
        (i >= folders && (std::min(from, to).major < 11 || !RE2::FullMatch(stem, kLasting))))
      edits.refuse(fmt::format("{} at {} is for CUDA {}, and must move with the image",
                               subjects::Traced(span).shown(), span.file->place(span.begin).str(),
                               from.str()));
    edits.name(span);
    edits.replace(span, stem + "-" + (i < folders ? to.str() : replace_all(to.str(), ".", "-")));
  }
  return !found.empty();
}

}  // namespace kernfit::remedy
