#include "diagnose/logs/python_paths.h"

#include <re2/re2.h>

#include "base/text.h"

namespace kernfit::diagnose {
namespace {

const std::string kWindowsPath = R"([A-Za-z]:(?:[\\/]+[\w .()+'~\x80-\xff-]+)+)";
const std::string kPosixPath = R"((?:/[\w.+@-]+)*)";

std::string with_backslashes(std::string path) {
  static const RE2 kSlashes(R"([\\/]+)", RE2::Latin1);
  RE2::GlobalReplace(&path, kSlashes, R"(\\)");
  return path;
}

// A path that its writer shortened, or the folder in which an installer builds.
bool is_unusable(const std::string& path) {
  static const RE2 kUnusable(R"((?i)\.\.\.|pip-build-env|[\\/]builds-v\d)", RE2::Latin1);
  return RE2::PartialMatch(path, kUnusable);
}

// A virtual environment keeps its interpreter in Scripts, and a whole Python at its top. Only the
// folder's name tells them apart.
std::string windows_interpreter(const std::string& prefix) {
  static const RE2 kWhole(
      R"((?i)\\(envs\\[^\\]+|installer_files\\env|runtime|python[^\\]*|(ana|mini)(conda|forge)\d?)$)",
      RE2::Latin1);
  static const RE2 kVirtual(R"((?i)(venv[^\\]*|\\\.?env|virtualenvs\\[^\\]+)$)", RE2::Latin1);
  if (RE2::PartialMatch(prefix, kVirtual) && !contains(prefix, "\\envs\\") &&
      !contains(prefix, "installer_files"))
    return prefix + "\\Scripts\\python.exe";
  return RE2::PartialMatch(prefix, kWhole) ? prefix + "\\python.exe" : "";
}

// `text` ends with a folder of packages.
bool read_packages_folder(const std::string& text, PythonPaths& paths) {
  static const RE2 kOnWindows("(?i)\\b(" + kWindowsPath + R"()[\\/]+lib[\\/]+site-packages$)",
                              RE2::Latin1);
  static const RE2 kOnPosix(
      R"([\s"'(=\[](()" + kPosixPath + R"()/lib(?:64)?/(python3\.\d+)/\w+-packages)$)",
      RE2::Latin1);
  std::string folder;
  std::string prefix;
  std::string name;
  if (RE2::PartialMatch(text, kOnWindows, &prefix) && !is_unusable(prefix)) {
    prefix = with_backslashes(prefix);
    paths.python = {windows_interpreter(prefix), prefix + "\\Lib\\site-packages"};
    paths.is_windows = true;
  } else if (RE2::PartialMatch(text, kOnPosix, &folder, &prefix, &name) && !is_unusable(prefix)) {
    const bool is_shared =
        prefix.empty() || prefix == "/usr" || prefix == "/usr/local" || prefix.ends_with("/.local");
    paths.python = {is_shared ? name : prefix + "/bin/python", folder};
    paths.is_windows = false;
  }
  return paths.is_windows.has_value();
}

// As launchers announce it, or as it was typed at cmd's prompt.
std::string announced_interpreter(const std::string& text) {
  static const RE2 kAnnounced(R"((?i)(?:venv "|python executable: )()" + kWindowsPath +
                                  R"([\\/]python\.exe|)" + kPosixPath + R"(/python[\d.]*)["\n])",
                              RE2::Latin1);
  static const RE2 kTyped("(?i)\\b(" + kWindowsPath + R"()>(?:\.\\)?((?:[\w-]+\\)+python\.exe))",
                          RE2::Latin1);
  std::string path;
  std::string rest;
  if (!RE2::PartialMatch(text, kAnnounced, &path) && RE2::PartialMatch(text, kTyped, &path, &rest))
    path += "\\" + rest;
  if (is_unusable(path)) return "";
  return path.starts_with('/') ? path : with_backslashes(path);
}

}  // namespace

PythonPaths read_python_paths(const LogText& log) {
  constexpr std::string_view kMark = "-packages";
  constexpr std::size_t kLongestPath = 300;
  constexpr int kMostTried = 20;
  static const RE2 kVersion(R"((?i)(?:[\\/]python3|\.cpython-3|\.cp3)(\d\d?)[\\/-])", RE2::Latin1);
  const std::string& text = log.str();
  PythonPaths paths;
  // The last one is nearest to the failure.
  std::size_t at = text.rfind(kMark);
  for (int tried = 0; at != std::string::npos && at > 0 && tried < kMostTried; ++tried) {
    const std::size_t end = at + kMark.size();
    const std::string start = end <= kLongestPath ? "\n" : "";
    if (read_packages_folder(start + std::string(log.before(end, kLongestPath)), paths)) break;
    at = text.rfind(kMark, at - 1);
  }
  if (paths.python.interpreter.empty()) paths.python.interpreter = announced_interpreter(text);
  if (RE2::PartialMatch(text, kVersion, &paths.version)) paths.version.insert(0, "3.");
  return paths;
}

}  // namespace kernfit::diagnose
