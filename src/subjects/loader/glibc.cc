#include "subjects/loader/glibc.h"

#include "base/text.h"
#include "subjects/python/entry_points.h"

namespace kernfit::subjects {
namespace {

// No parts for GLIBC_PRIVATE, GLIBCXX_3.4 and the like.
LibraryVersion glibc_release_in(std::string_view version) {
  constexpr std::string_view kLead = "GLIBC_";
  return version.starts_with(kLead) ? release_of(version.substr(kLead.size())) : LibraryVersion();
}

const formats::Symbols* symbols_of_loaded(const LoadContext& context, const LinkMap& process,
                                          const std::string& name) {
  const std::optional<std::size_t> index = process.index_of(name);
  return index ? context.volume.symbols(process.files()[*index].real_path) : nullptr;
}

// libm gets a new version only in some releases, so libc is the one that tells.
LibraryVersion loaded_glibc(const LoadContext& context, const LinkMap& process) {
  LibraryVersion newest;
  const formats::Symbols* libc = symbols_of_loaded(context, process, "libc.so.6");
  if (libc == nullptr) return newest;
  for (const std::string& version : libc->defined_versions())
    newest = std::max(newest, glibc_release_in(version), is_older);
  return newest;
}

std::optional<GlibcShortfall> shortfall_of(const LoadedFile& file, const LoadContext& context,
                                           const LinkMap& process, const LibraryVersion& present) {
  const formats::SystemNeeds* needs = context.volume.system_needs(file.real_path);
  if (needs == nullptr) return std::nullopt;
  std::optional<GlibcShortfall> greatest;
  for (const auto& [library, version] : needs->versions) {
    const LibraryVersion needed = glibc_release_in(version);
    if (!is_older(greatest ? greatest->needed : present, needed)) continue;
    const formats::Symbols* supplier = symbols_of_loaded(context, process, library);
    // Of a library without versions, the loader only warns.
    if (supplier == nullptr || supplier->defined_versions().empty() ||
        supplier->defined_versions().contains(version))
      continue;
    greatest = {context.tree().shown(context.volume.located(file.path)),
                context.tree().shown(process.files()[*process.index_of(library)].path), needed,
                present};
  }
  return greatest;
}

// Nix, Homebrew and some clusters have loaders of their own, which look in other folders than the
// system's. A Python that could not start with the system's glibc must have such a loader too.
bool has_own_loader(const LoadContext& context, const LinkMap& process,
                    const LibraryVersion& present) {
  const LoadedFile& program = process.files().front();
  const formats::SystemNeeds* needs = context.volume.system_needs(program.real_path);
  if (needs != nullptr && !needs->loader.empty() && !needs->loader.starts_with("/lib") &&
      !needs->loader.starts_with("/usr/lib"))
    return true;
  return program.real_path == context.installation.layout.interpreter &&
         shortfall_of(program, context, process, present);
}

}  // namespace

std::optional<GlibcShortfall> find_glibc_shortfall(const LoadContext& context,
                                                   const PackageImport& import) {
  if (!context.is_complete()) return std::nullopt;
  const LibraryVersion present = loaded_glibc(context, import.process);
  if (present.parts.empty() || has_own_loader(context, import.process, present))
    return std::nullopt;
  std::optional<GlibcShortfall> greatest;
  for (const LoadedFile& file : import.files()) {
    // The package may never open these.
    if (import.plug_ins.contains(file.path) ||
        import.choices.contains(alternative_in_path(file.path).choice))
      continue;
    std::optional<GlibcShortfall> own = shortfall_of(file, context, import.process, present);
    if (own && (!greatest || is_older(greatest->needed, own->needed))) greatest = std::move(own);
  }
  return greatest;
}

}  // namespace kernfit::subjects
