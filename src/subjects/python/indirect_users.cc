#include "subjects/python/indirect_users.h"

#include <algorithm>
#include <set>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/binaries/library_names.h"
#include "subjects/python/entry_points.h"
#include "subjects/python/site_walk.h"

namespace kernfit::subjects {
namespace {

std::vector<std::string> binaries_to_search(const LoadContext& context,
                                            const InstalledPackage& package, SearchWidth width) {
  const bool is_wide = width != SearchWidth::kImported;
  if (!is_wide && package.site.empty() && !package.package.driver_cuda) return {};
  std::vector<std::string> paths = package.binaries;
  paths.insert(paths.end(), package.programs.begin(), package.programs.end());
  if (is_wide)
    paths.insert(paths.end(), package.other_programs.begin(), package.other_programs.end());
  std::erase_if(paths, [&](const std::string& path) {
    return context.software().family_of_file(file_name(path)) != nullptr ||
           contains(path_below(path, package.site), "/tests/") || !context.tree().is_file(path) ||
           !suits_platform(context, path);
  });
  return paths;
}

IndirectUse signs_in_sources(const LoadContext& context, const InstalledPackage& package) {
  const std::map<std::string, GpuSign> signs = {
      {"libcuda.so", GpuSign::kDriver},         {"nvcuda.dll", GpuSign::kDriver},
      {"libnvrtc.so", GpuSign::kNvrtc},         {"nvrtcCompileProgram", GpuSign::kNvrtc},
      {"@triton.jit", GpuSign::kPythonKernels}, {"@cuda.jit", GpuSign::kPythonKernels},
      {"RawKernel(", GpuSign::kPythonKernels}};
  // No source file holds this text, so it is "found" only if the sources could not be read.
  const std::string control("\0\0\0\0", 4);
  std::set<std::string> texts = {control};
  for (const auto& [text, sign] : signs) texts.insert(text);
  const std::set<std::string> found = find_in_sources(context.volume, package.sources, texts, 1);
  IndirectUse use;
  if (found.contains(control)) return use;
  for (const std::string& text : found) use.signs.insert(signs.at(text));
  return use;
}

}  // namespace

bool is_loose_code(std::string_view path) {
  return (path.ends_with(".ptx") || path.ends_with(".cubin") || path.ends_with(".fatbin")) &&
         !file_name(path).starts_with("._") && !contains(path, "/tests/");
}

std::map<std::string, IndirectUse> find_indirect_use(const LoadContext& context,
                                                     const InstalledPackage& package,
                                                     SearchWidth width) {
  std::map<std::string, IndirectUse> files;
  const std::vector<std::string> paths = binaries_to_search(context, package, width);
  context.volume.prepare(paths);
  for (const std::string& path : paths) {
    const std::optional<Binary>& binary = context.volume.facts(path).binary;
    if (binary && !binary->indirect.signs.empty())
      files[context.tree().shown(context.volume.real(path))] = binary->indirect;
  }
  // The first file represents them all, as there may be thousands.
  if (!package.loose_code.empty()) {
    const std::string& path = package.loose_code.front();
    files[context.tree().shown(path)].signs = {path.ends_with(".ptx") ? GpuSign::kPtx
                                                                      : GpuSign::kCubin};
  }
  if (!files.empty() || package.sources.empty()) return files;
  const GpuUser* row = context.software().gpu_user_of_package(package.package);
  IndirectUse in_python;
  if (row != nullptr && row->in_python) {
    in_python.signs = {GpuSign::kPythonKernels};
  } else if (width == SearchWidth::kSourcesToo) {
    in_python = signs_in_sources(context, package);
  }
  if (!in_python.signs.empty())
    files[context.tree().shown(std::ranges::min(package.sources, {}, &std::string::size))] =
        in_python;
  return files;
}

}  // namespace kernfit::subjects
