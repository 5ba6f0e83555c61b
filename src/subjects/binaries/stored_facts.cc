#include "subjects/binaries/stored_facts.h"

#include <zstd.h>

namespace kernfit::subjects {

std::string pack_for_storing(std::string_view bytes, int level) {
  std::string stored(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(stored.data(), stored.size(), bytes.data(), bytes.size(), level);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  stored.resize(size);
  return stored;
}

std::string unpack_stored(std::string_view stored) {
  const auto size = ZSTD_getFrameContentSize(stored.data(), stored.size());
  if (size > kLargestStored) throw ReadError("a damaged block");
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, stored.data(), stored.size()) != size)
    throw ReadError("a damaged block");
  return bytes;
}

}  // namespace kernfit::subjects
