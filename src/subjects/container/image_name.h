// Recognises an image by the prefixes of skopeo and syft, or by its content.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kernfit::subjects {

enum class Transport : std::uint8_t { kArchive, kLayout, kRegistry, kDocker, kPodman, kSif };

struct ImageName {
  Transport transport = Transport::kArchive;
  std::string location;  // a path or a reference
  std::string tag;       // that chooses among the images at a path
  std::string shown;     // without any password
};

// Where the "@" before a reference's digest is, or npos. Any other "@" ends a login.
std::size_t find_digest_sign(const std::string& reference);

// Nothing for another kind of subject.
std::optional<ImageName> recognise_image(const std::string& subject);

}  // namespace kernfit::subjects
