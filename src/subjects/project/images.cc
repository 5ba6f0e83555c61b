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
      R"((/docker\.io)?(/library)?/(scratch|python|ubuntu|debian|alpine|busybox|centos|fedora|rockylinux|almalinux|node|golang|rust|gcc|nginx))");
  facts.is_plain = RE2::FullMatch(repository, kPlain);
  if (fields.empty()) return facts;
  if (repository.ends_with("/python")) facts.python = release_of(tag.str());
  if (facts.python.parts.size() < 2) facts.python = {};
  facts.system =
      repository.ends_with("/ubuntu") ? Traced("ubuntu") += fields.front() : fields.back();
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
  return facts;
}

}  // namespace kernfit::subjects
