// What an image's reference says, with the help of the catalogue.
#pragma once

#include "knowledge/knowledge.h"
#include "subjects/project/traced.h"

namespace kernfit::subjects {

struct ImageFacts {
  bool concerns_gpu = false;
  bool is_plain = false;  // a system or a language alone, so it holds no GPU code
  // At most one of these; with neither, the catalogue lacks it, and only its tag tells the rest.
  const CudaImage* cuda_image = nullptr;
  const FrameworkImage* framework_image = nullptr;

  // Parts of its tag: the CUDA version or the catalogue's tag, "cudnn8", and "ubuntu18.04".
  Traced version;
  Traced cudnn_tag;
  Traced system;

  std::optional<ToolkitVersion> cuda;
  LibraryVersion cudnn;
  LibraryVersion python;
  bool has_compiler = false;
  bool has_libraries = false;  // cuBLAS and its kin, which a base tag of nvidia/cuda lacks
  std::string start_check;     // its NVIDIA_REQUIRE_CUDA
  bool has_compat_driver = false;
  // The framework that an unlisted image is named for, as far as its tag describes it.
  std::optional<Build> stated_build;

  bool is_listed() const { return cuda_image != nullptr || framework_image != nullptr; }
  // Its Python may be too old for the newest release of any framework.
  bool is_old() const { return cuda && cuda->major < 12; }
};

// Throws SyntaxError for a reference that is too long to be one.
ImageFacts identify_image(const Traced& reference, const Knowledge& knowledge);

}  // namespace kernfit::subjects
