#include "rules/packages/commands.h"

#include "base/text.h"

namespace kernfit::rules {
namespace {

std::string with_words(std::string command, const std::vector<std::string>& words) {
  for (const std::string& word : words) command += " " + shell_quote(word);
  return command;
}

std::string pinned(const Package& package) {
  return package.version.empty() ? package.name : package.name + "==" + package.version;
}

}  // namespace

bool is_from_wheel(const Package& package) {
  return package.installer == Installer::kPip || package.installer == Installer::kUv;
}

bool has_install_command(const Package& package) {
  return is_from_wheel(package) || package.installer == Installer::kConda;
}

std::string install_command(const Package& beside, const std::vector<std::string>& words) {
  if (beside.installer == Installer::kConda) return with_words("conda install", words);
  return with_words(beside.installer == Installer::kUv ? "uv pip install" : "pip install", words);
}

std::string uninstall_command(const Package& beside, const std::vector<std::string>& names) {
  if (beside.installer == Installer::kConda) return with_words("conda remove", names);
  return with_words(beside.installer == Installer::kUv ? "uv pip uninstall" : "pip uninstall -y",
                    names);
}

std::string reinstall_command(const Package& package) {
  if (package.installer == Installer::kDpkg)
    return with_words("apt-get install --reinstall", {package.name});
  if (package.installer == Installer::kConda) {
    return install_command(package, {"--force-reinstall", package.conda_name});
  }
  const char* remark = contains(package.version, "+") ? "  # from the index that it came from" : "";
  return install_command(package, {"--force-reinstall", "--no-deps", pinned(package)}) + remark;
}

std::string library_path_command(const std::string& folders) {
  return "export LD_LIBRARY_PATH=" + shell_quote(folders) + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}";
}

std::optional<std::string> rebuild_command(const Package& package,
                                           const std::vector<std::string>& settings) {
  if (!is_from_wheel(package)) return std::nullopt;
  std::string command;
  for (const std::string& setting : settings) {
    const std::size_t value = setting.find('=') + 1;
    command += setting.substr(0, value) + shell_quote(setting.substr(value)) + " ";
  }
  command += install_command(package, {"--no-cache-dir", "--no-build-isolation"}) + " \\\n   ";
  if (!package.source_folder.empty())
    return with_words(command, {"--no-deps", "-e", package.source_folder});
  return with_words(
      command, {"--force-reinstall", "--no-deps", "--no-binary", package.name, pinned(package)});
}

}  // namespace kernfit::rules
