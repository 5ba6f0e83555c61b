#include "model/gpu_code.h"

#include <array>
#include "base/text.h"

namespace kernfit::inline model {

std::optional<Arch> Arch::parse(std::string_view text) {
  if (!text.starts_with("sm_") && !text.starts_with("compute_")) return std::nullopt;
  text.remove_prefix(text.find('_') + 1);
  Arch arch;
  if (text.ends_with('a')) arch.suffix = ArchSuffix::kSpecific;
  if (text.ends_with('f')) arch.suffix = ArchSuffix::kFamily;
  if (arch.suffix != ArchSuffix::kNone) text.remove_suffix(1);
  const std::optional<int> number = parse_number(text);
  if (!number || *number < 10 || *number > 999) return std::nullopt;
  arch.capability = Capability::from_packed(*number);
  return arch;
}

std::string_view name_of(ImageKind kind) {
  constexpr std::array kNames = {"cubin", "ptx", "lto", "other"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Compression compression) {
  constexpr std::array kNames = {"none", "lz4", "zstd", "other"};
  return kNames.at(static_cast<std::size_t>(compression));
}

std::string CodeImage::arch_name() const {
  std::string name = "sm_";
  if (kind == ImageKind::kPtx) name = "compute_";
  if (kind == ImageKind::kLto) name = "lto_";
  name += std::to_string(arch.capability.packed());
  if (arch.suffix == ArchSuffix::kSpecific) name += 'a';
  if (arch.suffix == ArchSuffix::kFamily) name += 'f';
  return name;
}

std::string sm_name(Capability capability) {
  return "sm_" + std::to_string(capability.packed());
}

ImageTotals& ImageTotals::operator+=(const ImageTotals& other) {
  count += other.count;
  stored_bytes += other.stored_bytes;
  unpacked_bytes += other.unpacked_bytes;
  return *this;
}

}  // namespace kernfit::inline model
