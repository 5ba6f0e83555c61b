// The CUDA libraries and compilers that lie around a project's wheels once it is installed.
#pragma once

#include "base/text.h"
#include "subjects/project/images.h"
#include "subjects/project/project.h"
#include "subjects/resolver/replay.h"

namespace kernfit::subjects {

// Wheels that are installed on this machine meet its own libraries, as an environment here would.
// In an image they meet the image's. conda, a stated build of torch and the README's own list of
// what the user must have may each bring more.
class Surroundings {
 public:
  Surroundings(const Declaration& declaration, const Project& project, const Replay& replay,
               const Knowledge& knowledge);

  bool is_this_machine() const { return is_this_machine_; }
  // That builds packages from source, if it is known.
  std::optional<ToolkitVersion> compiler() const { return compiler_; }
  // Whether a build from source gets any of these options of CMake's.
  bool turns_on(const Texts& switches, const os::Environment& variables) const;
  // Takes from what the component lacks all that will be there.
  // Gives the CUDA libraries that the README leaves to the user.
  Texts supply(Component& component) const;

 private:
  void add_image(const ImageFacts& image, const Declaration& declaration);
  void add_conda_toolkits(const Declaration& declaration);
  void add_stated_builds(const Replay& replay);
  bool mentions(std::string_view text) const { return contains(text_, text); }
  bool is_supplied(const MissingLibrary& library) const;

  const Knowledge& knowledge_;
  std::string text_;  // of the declaration's files, without comments
  bool is_image_ = false;
  bool is_this_machine_ = false;
  bool is_unknown_ = false;       // anything may be there
  bool is_left_to_user_ = false;  // the README says to install CUDA's libraries
  std::optional<ToolkitVersion> compiler_;
  std::vector<ToolkitVersion> toolkits_;   // whose libraries are there
  std::optional<ToolkitVersion> runtime_;  // of which only the runtime is
  bool has_cudnn_ = false;
  LibraryVersion cudnn_;  // if it is known
  std::set<std::string> frameworks_;
};

}  // namespace kernfit::subjects
