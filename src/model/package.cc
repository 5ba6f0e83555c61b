#include "model/package.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace kernfit::inline model {
namespace {

LibraryVersion cut_to(LibraryVersion version, std::size_t depth) {
  version.parts.resize(depth);
  return version;
}

std::optional<bool> satisfies_clause(const LibraryVersion& whole, std::string_view clause,
                                     std::size_t depth) {
  const std::size_t digits = std::min(clause.find_first_of("0123456789"), clause.size());
  const std::string_view relation = trim(clause.substr(0, digits));
  const LibraryVersion stated = release_of(clause.substr(digits));
  if (stated.parts.empty()) return std::nullopt;
  if (clause.ends_with('*')) depth = std::min(depth, stated.parts.size());
  const LibraryVersion version = cut_to(whole, depth);
  const LibraryVersion bound = cut_to(stated, depth);
  // A strict bound that was cut short excludes less than it seems to.
  const bool was_cut = is_older(bound, stated) || is_older(version, whole);

  if (relation == "==" || relation == "===") return version == bound;
  if (relation == ">=") return !is_older(version, bound);
  if (relation == "<=") return !is_older(bound, version);
  if (relation == ">") return is_older(bound, version) || (was_cut && version == bound);
  if (relation == "<") return is_older(version, stated);
  if (relation == "!=") return version != bound || (was_cut && !clause.ends_with('*'));
  if (relation != "~=") return std::nullopt;
  const std::size_t fixed = std::min(depth, stated.parts.size() - 1);
  return !is_older(version, bound) && cut_to(version, fixed) == cut_to(bound, fixed);
}

}  // namespace

std::string_view name_of(Installer installer) {
  constexpr std::array kNames = {"none", "pip", "uv", "conda", "dpkg", "julia"};
  return kNames.at(static_cast<std::size_t>(installer));
}

const Requirement* Package::requirement(std::string_view normal_name) const {
  return find_first(requirements,
                    [&](const Requirement& each) { return each.name == normal_name; });
}

std::string normalise_name(std::string_view name) {
  std::string normal;
  for (const char letter : to_lower(name)) {
    const bool separates = letter == '-' || letter == '_' || letter == '.';
    if (!separates || !normal.ends_with('-')) normal += separates ? '-' : letter;
  }
  return normal;
}

LibraryVersion release_of(std::string_view version) {
  LibraryVersion release;
  for (const std::string_view part :
       split(version.substr(0, version.find_first_not_of("0123456789.")), '.')) {
    const std::optional<int> number = parse_number(part);
    if (!number) break;
    release.parts.push_back(*number);
  }
  return release;
}

bool is_older(const LibraryVersion& a, const LibraryVersion& b) {
  const std::size_t depth = std::max(a.parts.size(), b.parts.size());
  return cut_to(a, depth).parts < cut_to(b, depth).parts;
}

std::optional<bool> satisfies(std::string_view version, std::string_view specifier,
                              std::size_t depth) {
  const LibraryVersion release = release_of(version);
  if (release.parts.empty()) return std::nullopt;
  for (const std::string_view clause : split(specifier, ',')) {
    if (trim(clause).empty()) continue;
    const std::optional<bool> holds = satisfies_clause(release, trim(clause), depth);
    if (holds != true) return holds;
  }
  return true;
}

std::optional<int> cuda_major_in_name(std::string_view name) {
  for (const std::string_view lead : {"-cuda", "-cu", "+cuda", "+cu"}) {
    for (std::size_t at = name.find(lead); at != std::string_view::npos;
         at = name.find(lead, at + 1)) {
      const std::string_view digits = name.substr(at + lead.size(), 2);
      // cupy-cuda92 is for CUDA 9.2.
      if (const auto number = parse_number(digits)) return *number < 70 ? *number : *number / 10;
    }
  }
  return std::nullopt;
}

}  // namespace kernfit::inline model
