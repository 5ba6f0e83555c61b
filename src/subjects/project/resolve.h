// Which build of each GPU package an installer would choose today for a declaration.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

struct Resolved {
  std::string name;              // torch also for torchvision, and jaxlib for jax
  std::optional<Build> build;    // nothing where the catalogue cannot tell
  std::string version;           // if it is known without the catalogue
  std::vector<const Pin*> pins;  // its own and its companions'; none if the image brings it
  Location place;
  std::string origin;  // why this build, or why none
  bool brings_cuda = false;
  bool is_conditional = false;
  std::string doubt = {};        // why the installer may take another build
  std::string conflict = {};     // why it may refuse this one
  std::string pythons = {};      // the Pythons that get this build, if others get another
  LibraryVersion python = {};    // the Python that it was chosen for
  bool needs_own_torch = false;  // so its conflict ends once the resolver has seen to its needs
};

// The results point into the declaration. If markers give different Pythons different pins, a
// package comes once for each range of Pythons, the newest first.
std::vector<Resolved> resolve(const Declaration& declaration, const ProjectOptions& options,
                              const Knowledge& knowledge);

// The package whose build decides for this one: torch for torchvision, and jaxlib for jax.
std::string lead_of(const std::string& name, const Catalogue& catalogue);

// conda's cudatoolkit and its successors.
bool is_cuda_pin(const Pin& pin);

}  // namespace kernfit::subjects
