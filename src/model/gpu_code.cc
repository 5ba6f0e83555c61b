#include "model/gpu_code.h"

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
  switch (kind) {
    case ImageKind::kCubin:
      return "cubin";
    case ImageKind::kPtx:
      return "ptx";
    case ImageKind::kLto:
      return "lto";
    case ImageKind::kOther:
      break;
  }
  return "other";
}

std::string_view name_of(Compression compression) {
  switch (compression) {
    case Compression::kNone:
      return "none";
    case Compression::kLz4:
      return "lz4";
    case Compression::kZstd:
      return "zstd";
    case Compression::kOther:
      break;
  }
  return "other";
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
