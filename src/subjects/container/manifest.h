// From an index or a manifest to an image, as the OCI image spec and `docker save` have them.
#pragma once

#include <string>

#include "model/platform.h"
#include "subjects/container/image.h"

namespace kernfit::subjects {

// Where an image's parts lie. All of it throws ReadError.
class Store {
 public:
  virtual ~Store() = default;

  // `name` is a digest, or a path within an archive. Several threads may call it at once.
  virtual std::shared_ptr<const io::ByteSource> open(const std::string& name) const = 0;
  virtual std::string manifest(const std::string& digest) const;
  virtual std::string stamp(const std::string& /*name*/) const { return ""; }

  std::string text(const std::string& name) const;
};

struct ImageChoice {
  std::string tag;
  Platform platform;
  bool is_platform_named = false;
};

ContainerImage read_oci_image(const std::shared_ptr<const Store>& store, const std::string& top,
                              const ImageChoice& choice);
// `list` is the text of manifest.json.
ContainerImage read_saved_image(const std::shared_ptr<const Store>& store, const std::string& list,
                                const ImageChoice& choice);

// Throws unless it is "sha256:" or "sha512:" and the right number of digits, which also makes it
// safe in a path.
void require_digest_form(const std::string& digest);
void require_digest(std::string_view bytes, const std::string& digest);

}  // namespace kernfit::subjects
