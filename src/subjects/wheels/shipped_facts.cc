// The file is the number of its layout, the size of the list of wheels, that list, and one zstd
// frame for each wheel.
#include "subjects/wheels/shipped_facts.h"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "embedded/wheels.h"
#include "io/fields.h"
#include "subjects/binaries/stored_facts.h"

namespace cereal {

KERNFIT_STORED(subjects::ShippedWheel, file, sha256, follows_previous, offset, size)

}  // namespace cereal

namespace kernfit::subjects {
namespace {

constexpr std::size_t kShippedHeaderSize = 8;
constexpr int kBestLevel = 19;

std::string pack_after(std::string_view previous, std::string_view bytes) {
  constexpr int kWindowBits = 25;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kBestLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, kWindowBits);
  ZSTD_CCtx_refPrefix(context.get(), previous.data(), previous.size());
  std::string stored(ZSTD_compressBound(bytes.size()), '\0');
  stored.resize(
      ZSTD_compress2(context.get(), stored.data(), stored.size(), bytes.data(), bytes.size()));
  return stored;
}

std::string unpack_after(std::string_view previous, std::string_view stored) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  ZSTD_DCtx_refPrefix(context.get(), previous.data(), previous.size());
  std::string bytes(ZSTD_getFrameContentSize(stored.data(), stored.size()), '\0');
  bytes.resize(
      ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), stored.data(), stored.size()));
  return bytes;
}

// "nvidia_cudnn" for nvidia_cudnn_cu12-9.1.0.70-py3-none-manylinux2014_x86_64.whl.
std::string series_of(const std::string& file) {
  return file.substr(0, std::min(file.find('-'), file.find("_cu1")));
}

}  // namespace

ShippedFacts::ShippedFacts() : ShippedFacts(embedded::wheels_facts()) {}

ShippedFacts::ShippedFacts(std::string_view bytes) {
  if (bytes.size() < kShippedHeaderSize || io::u32(bytes, 0) != kStoredLayout) return;
  const std::string_view list = bytes.substr(kShippedHeaderSize, io::u32(bytes, 4));
  blocks_ = bytes.substr(kShippedHeaderSize + list.size());
  std::istringstream stream(unpack_stored(list));
  cereal::BinaryInputArchive archive(stream);
  archive(wheels_);
}

std::optional<WheelFacts> ShippedFacts::find(const std::string& sha256) const {
  const auto wanted = std::ranges::find(wheels_, sha256, &ShippedWheel::sha256);
  if (wanted == wheels_.end()) return std::nullopt;
  auto each = wanted;
  while (each->follows_previous) --each;
  std::string bytes;
  for (; each <= wanted; ++each)
    bytes = unpack_after(bytes, blocks_.substr(each->offset, each->size));
  return load_wheel_facts(bytes);
}

std::string ShippedFacts::pack(
    const std::map<std::pair<std::string, std::string>, WheelFacts>& wheels) {
  std::vector<ShippedWheel> list;
  std::string blocks;
  std::string previous;
  for (const auto& [key, facts] : wheels) {
    const bool follows = !list.empty() && series_of(list.back().file) == series_of(key.first);
    std::string bytes = store_wheel_facts(facts);
    const std::string block = pack_after(follows ? previous : "", bytes);
    list.push_back({key.first, key.second, follows, static_cast<std::uint32_t>(blocks.size()),
                    static_cast<std::uint32_t>(block.size())});
    blocks += block;
    previous = std::move(bytes);
  }
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive(stream);
  archive(list);
  const std::string stored = pack_for_storing(stream.view(), kBestLevel);
  const std::array header = {kStoredLayout, static_cast<std::uint32_t>(stored.size())};
  return std::string(reinterpret_cast<const char*>(header.data()), kShippedHeaderSize) + stored +
         blocks;
}

}  // namespace kernfit::subjects
