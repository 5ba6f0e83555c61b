#include "subjects/project/images.h"

#include <re2/re2.h>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/sources.h"

namespace kernfit::subjects {
namespace {

// Takes the requirement of the last release that starts with `version`. An image that the catalogue
// has no requirement for asks for its own CUDA.
void add_start_check(const std::string& version, const Catalogue& catalogue, ImageFacts& facts) {
  facts.start_check = "cuda>=" + facts.cuda->str();
  facts.has_compat_driver = true;
  for (const auto& [release, expression] : catalogue.start_checks) {
    if ((release + ".").starts_with(version + ".")) facts.start_check = expression;
  }
}

void read_cuda_tag(const std::vector<Traced>& fields, const Catalogue& catalogue,
                   ImageFacts& facts) {
  facts.version = fields.front();
  facts.cuda_image = find_first(
      catalogue.cuda_images, [&](const CudaImage& each) { return facts.version == each.version; });
  if (facts.cuda_image == nullptr) return;
  facts.cuda = facts.cuda_image->cuda();
  add_start_check(facts.cuda_image->version, catalogue, facts);
  facts.has_compiler = facts.has_libraries = true;  // as in the old tags without a flavour
  for (const Traced& field : fields) {
    if (field.str().starts_with("cudnn")) facts.cudnn_tag = field;
    if (field == "base" || field == "runtime") facts.has_compiler = false;
    if (field == "base") facts.has_libraries = false;
  }
  if (facts.cudnn_tag.empty()) return;
  const LibraryVersion stated = release_of(facts.cudnn_tag.sub(5).str());
  const std::string& pin = facts.cuda_image->cudnn_apt;
  facts.cudnn = release_of(pin.substr(pin.find('=') + 1));
  if (!stated.parts.empty() &&
      (facts.cudnn.parts.empty() || facts.cudnn.parts.front() != stated.parts.front()))
    facts.cudnn = stated;
}

// "ubuntu22.04" for the tags "22.04" and "jammy".
Traced ubuntu_release(const Traced& tag) {
  static const std::map<std::string, std::string> kCodeNames = {{"xenial", "16.04"},
                                                                {"bionic", "18.04"},
                                                                {"focal", "20.04"},
                                                                {"jammy", "22.04"},
                                                                {"noble", "24.04"}};
  return Traced("ubuntu") +=
         kCodeNames.contains(tag.str()) ? Traced(kCodeNames.at(tag.str())) : tag;
}

// Tags such as "nightly-devel-cuda10.0-cudnn7" and "2.1-py310-cu118".
void read_unlisted_tag(const std::string& repository, const std::string& tag, ImageFacts& facts) {
  static const RE2 kCuda(R"((?:^|[^a-z])cu(?:da)?[-_]?(1\d|[89])\.?(\d)(?:\D|$))");
  static const RE2 kCudnn(R"(cudnn[-_]?(\d)(?:\D|$))");
  static const RE2 kPython(R"((?:^|[^a-z])py(?:thon)?[-_]?([23])\.?(\d\d?)(?:\D|$))");
  const bool is_nvidias = repository.ends_with("/nvidia/cuda");
  const bool is_torch = repository.ends_with("/pytorch");
  int major = 0;
  int minor = 0;
  if (is_torch) facts.python = {};  // it is mostly conda's, and not the system's
  if (RE2::PartialMatch(tag, kPython, &major, &minor)) facts.python = {{major, minor}};
  if (!RE2::PartialMatch((is_nvidias ? "cuda" : "") + tag, kCuda, &major, &minor)) return;
  facts.cuda = ToolkitVersion{major, minor};
  if (RE2::PartialMatch(tag, kCudnn, &major)) facts.cudnn = {{major}};
  facts.has_compiler = contains(tag, "devel");
  facts.has_libraries = !contains(tag, "base");
  if (!is_torch) return;
  Build& build = facts.stated_build.emplace();
  build.package = "torch";
  build.cuda = facts.cuda;
  build.cudnn = facts.cudnn;
}

}  // namespace

ImageFacts identify_image(const Traced& reference, const Knowledge& knowledge) {
  constexpr std::size_t kLongest = 1000;
  if (reference.size() > kLongest)
    throw SyntaxError(reference.place(), "an image's name of more than 1000 characters");
  const Catalogue& catalogue = knowledge.catalogue();
  const Traced name = reference.before("@");
  const std::size_t colon = name.str().find(':', name.str().rfind('/') + 1);
  // A registry or a mirror may stand before the repository.
  const std::string repository = "/" + to_lower(name.sub(0, colon).str());
  const Traced tag = colon == std::string::npos ? Traced() : name.sub(colon + 1);
  const std::vector<Traced> fields = tag.split("-");

  ImageFacts facts;
  facts.concerns_gpu = std::ranges::any_of(catalogue.gpu_images, [&](const std::string& pattern) {
    return matches_text(pattern, to_lower(name.str()));
  });
  static const RE2 kPlain(
      R"((/docker\.io)?(/library)?/(scratch|python|ubuntu|debian|alpine|busybox|centos|fedora|rockylinux|almalinux|node|golang|rust|gcc|nginx)|)"
      R"(.*/(astral-sh/uv|continuumio/miniconda3|condaforge/(miniforge3|mambaforge)|mambaorg/micromamba))");
  facts.is_plain = RE2::FullMatch(repository, kPlain);
  if (fields.empty()) return facts;
  if (repository.ends_with("/python")) facts.python = release_of(tag.str());
  if (facts.python.parts.size() < 2) facts.python = {};
  facts.system = repository.ends_with("/ubuntu") ? ubuntu_release(fields.front()) : fields.back();
  if (catalogue.system_pythons.contains(facts.system.str()))
    facts.python = catalogue.system_pythons.at(facts.system.str());
  if (repository.ends_with("/nvidia/cuda")) read_cuda_tag(fields, catalogue, facts);

  for (const FrameworkImage& image : catalogue.images) {
    if (!repository.ends_with("/" + image.repository) ||
        !(tag.str() + "-").starts_with(image.tag + "-"))
      continue;
    if (contains(tag.str(), "-tf1") || contains(tag.str(), "igpu")) continue;
    facts.framework_image = &image;
    facts.version = tag.sub(0, image.tag.size());
    facts.cuda = image.build.cuda;
    facts.cudnn = image.build.cudnn;
    facts.python = image.python;
    facts.has_libraries = true;
    facts.has_compiler = tag.str().ends_with("-devel") || image.repository.starts_with("nvidia/");
    // PyTorch's runtime tags are built on plain Ubuntu, and NGC's images start on any driver.
    facts.has_compat_driver = image.repository.starts_with("nvidia/");
    const bool is_on_cuda_image =
        tag.str().ends_with("-devel") || image.repository.starts_with("tensorflow/");
    if (facts.cuda && is_on_cuda_image) add_start_check(facts.cuda->str(), catalogue, facts);
  }
  if (!facts.is_listed()) read_unlisted_tag(repository, to_lower(tag.str()), facts);
  return facts;
}

}  // namespace kernfit::subjects
