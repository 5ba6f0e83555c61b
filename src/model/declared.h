// What a project says of a component that is yet to be installed or built.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/container.h"
#include "model/plan.h"
#include "model/platform.h"
#include "model/version.h"

namespace kernfit::inline model {

struct DeclaredPackage {
  std::string why_this_build = {};
  // "Python 3.10 to 3.13", where other Pythons get another build. Those have the same id.
  std::string pythons = {};
  std::optional<Platform> platform = {};  // that its wheel was chosen for
  // Set if it compiles its kernels at run time, with this toolkit.
  std::optional<ToolkitVersion> run_time_toolkit = {};
  bool takes_newest_cudnn = false;
  bool has_this_cuda_or_none = false;  // whichever build the installer takes
};

struct DeclaredImage {
  Container container = {};
  bool is_deleted = false;  // from its registry
};

// The architectures that a build file compiles for. The component's `cuda` is the compiler's.
struct DeclaredList {
  std::string compiler_image = {};  // the image that has that compiler, if any
  bool is_native = false;           // it is built for the GPU that the build finds
  std::vector<std::pair<Capability, Location>> compiled = {};  // each with its place
};

// Something that was not read or not understood.
struct DeclaredGap {
  Plan remedy;
  bool is_note = false;  // it does not bear on the verdict
};

// A package whose real wheel was read, so the component has its binaries.
struct ResolvedWheel {
  std::string required_by = {};  // what brings it, unless the project asks for it
};

// Requirements that no set of releases satisfies.
struct DeclaredConflict {
  std::string reason;
};

struct Declared {
  using Thing = std::variant<DeclaredPackage, DeclaredImage, DeclaredList, DeclaredGap,
                             ResolvedWheel, DeclaredConflict>;

  Thing thing;
  Location place = {};
  std::string id = {};         // stays the same through a fix
  std::string part = {};       // the declaration that it belongs to
  std::string doubt = {};      // why it cannot be judged
  std::string condition = {};  // why the build may come to something else
  bool is_condition_the_doubt = false;
  // Its declaration does not count, but is another way to install the project.
  bool is_route = false;
  bool is_alternative = false;  // and it installs the whole project, not a part in a subfolder
  // "Python 3.10", where the declaration was resolved for several that get different GPU packages.
  std::string python_tried = {};
};

}  // namespace kernfit::inline model
