#include "subjects/container/image_loader.h"

#include <re2/re2.h>

#include <set>

#include "base/paths.h"
#include "base/text.h"
#include "formats/host/compat_note.h"
#include "subjects/python/metadata_limits.h"

namespace kernfit::subjects {
namespace {

using Paths = std::vector<std::string>;

constexpr std::string_view kCompatFolder = "/usr/local/cuda/compat";

// Reads ld.so.conf and the files that it includes.
class ConfiguredFolders {
 public:
  explicit ConfiguredFolders(const io::Tree& tree) : tree_(tree) { read("/etc/ld.so.conf"); }
  Paths take() { return std::move(folders_); }

 private:
  void count_entry() {
    constexpr std::size_t kMostEntries = 2'000;
    if (++entries_ > kMostEntries)
      throw TooLarge("/etc/ld.so.conf leads to over 2,000 lines and files");
  }

  bool is_new(const std::string& path) {
    return seen_.insert(tree_.real_path(path).value_or(path)).second;
  }

  void read(const std::string& file) {
    count_entry();
    if (!tree_.is_file(file) || !is_new(file)) return;
    const std::string text = tree_.text(file).value_or("");
    for (const std::string_view whole : split(text, '\n')) {
      const std::string_view line = trim(whole.substr(0, whole.find('#')));
      if (line.empty()) continue;
      count_entry();
      require_short_path(line);
      if (line.starts_with('/')) folders_.push_back(tidy_path(line));
      if (!line.starts_with("include")) continue;
      const std::string_view pattern = trim(line.substr(std::string_view("include").size()));
      for (const std::string& each : tree_.glob(join_path(parent_path(file), pattern))) read(each);
    }
  }

  const io::Tree& tree_;
  std::size_t entries_ = 0;
  std::set<std::string> seen_;
  Paths folders_;
};

// The container toolkit mounts the host's driver in one of these folders.
bool is_system_folder(const std::string& folder) {
  return folder == "/usr/lib64" || folder == "/lib64" ||
         (folder.ends_with("-linux-gnu") &&
          (folder.starts_with("/lib/") || folder.starts_with("/usr/lib/")));
}

ImageDriver describe_driver(const ImageVolume& volume, const std::string& path,
                            std::string found_by) {
  const std::string& real = volume.real(path);
  ImageDriver driver;
  driver.path = volume.tree().shown(path);
  driver.found_by = std::move(found_by);
  if (const std::size_t suffix = real.rfind(".so.");
      suffix != std::string::npos && !real.ends_with(".so.1"))
    driver.version = DriverVersion::parse(real.substr(suffix + 4));
  const std::string note = volume.compat_note(real);
  driver.branches = formats::compat_branches_in(note);
  driver.is_compat = !note.empty() || contains(real, "/compat/");
  driver.is_stub =
      !driver.version && (contains(real, "/stubs/") || volume.tree().status(real)->size < kMiB);
  return driver;
}

std::optional<ImageDriver> driver_on_path(const ImageVolume& volume, const LoaderSetting& setting) {
  const auto search = [&](const Paths& folders,
                          const std::string& reason) -> std::optional<std::optional<ImageDriver>> {
    for (const std::string& each : folders) {
      const std::string folder = tidy_path(join_path(setting.current_folder, each));
      if (is_system_folder(folder)) return std::optional<ImageDriver>();
      if (volume.tree().is_file(folder + "/libcuda.so.1"))
        return describe_driver(volume, folder + "/libcuda.so.1", reason);
    }
    return std::nullopt;
  };
  if (const auto settled = search(setting.library_path, "LD_LIBRARY_PATH")) return *settled;
  return search(ConfiguredFolders(volume.tree()).take(), "/etc/ld.so.conf").value_or(std::nullopt);
}

std::map<std::string, std::string> requirements_in(const os::Environment& variables) {
  std::map<std::string, std::string> requirements;
  const std::set<std::string> yes = {"1", "t", "true"};
  if (yes.contains(to_lower(variables.get("NVIDIA_DISABLE_REQUIRE").value_or("")))) return {};
  for (const auto& [name, value] : variables.variables) {
    if (name.starts_with("NVIDIA_REQUIRE_") && !name.starts_with("NVIDIA_REQUIRE_JETPACK"))
      requirements[name] = value;
  }
  // With CUDA_VERSION but no NVIDIA_REQUIRE_CUDA, the toolkit calls the image "legacy" and derives
  // the requirement itself. It refuses a version that is not semantic; such a version is passed on
  // unchanged, and is then invalid as a requirement too.
  const std::string version = variables.get("CUDA_VERSION").value_or("");
  if (version.empty() || !variables.get("NVIDIA_REQUIRE_CUDA").value_or("").empty())
    return requirements;
  static const RE2 kSemantic(R"(v?(\d+)(?:\.(\d+)(?:\.\d+(?:[-+][0-9A-Za-z.+-]+)?)?)?)");
  std::string major;
  std::string minor;
  requirements["CUDA_VERSION"] = RE2::FullMatch(version, kSemantic, &major, &minor)
                                     ? "cuda>=" + major + "." + (minor.empty() ? "0" : minor)
                                     : version;
  return requirements;
}

}  // namespace

LoaderSetting loader_setting_of(const ImageVolume& volume, const os::Environment& variables,
                                const std::string& folder) {
  const io::Tree& tree = volume.tree();
  LoaderSetting setting = LoaderSetting::of_root(tree, folder, variables, true);
  // The container toolkit runs ldconfig, so the folders count even where the cache is stale.
  std::map<std::string, Paths> fresh;
  std::set<std::string> listed;
  for (const std::string& each : ConfiguredFolders(tree).take()) {
    if (!listed.insert(volume.real(each)).second) continue;
    Paths places = tree.glob(each, "glibc-hwcaps/x86-64-v[234]");
    places.push_back(each);
    for (const std::string& place : places) {
      for (const io::Child& child : tree.list(place))
        fresh[child.name].push_back(join_path(place, child.name));
    }
  }
  fresh.merge(setting.cache);
  setting.cache = std::move(fresh);
  return setting;
}

Container describe_container(const ImageVolume& volume, const os::Environment& variables,
                             const LoaderSetting& setting) {
  Container container;
  container.where = volume.archive();
  container.requirements = requirements_in(variables);
  container.own_driver = driver_on_path(volume, setting);
  Paths offered = volume.tree().glob(std::string(kCompatFolder), "libcuda.so.*.*");
  if (offered.size() == 1)
    container.compat_driver = describe_driver(volume, offered.front(), "the container toolkit");
  return container;
}

}  // namespace kernfit::subjects
