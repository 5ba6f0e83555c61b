#include "harness.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/paths.h"
#include "io/file.h"
#include "os/environment.h"
#include "report/json_report.h"
#include "report/overview.h"
#include "report/text_report.h"
#include "rules/judge.h"
#include "targets/named_target.h"

namespace kernfit {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  ScratchFolder() : path_(fs::temp_directory_path() / "kernfit-fuzz-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) std::abort();
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string with_fixture(std::string_view bytes) {
  static const std::map<std::string, std::string, std::less<>> fixtures = [] {
    std::map<std::string, std::string, std::less<>> all;
    for (const fs::path& path : fs::directory_iterator(TESTS "/fixtures/bin"))
      all["@" + path.filename().string() + "\n"] = io::File(path).head(kMiB);
    return all;
  }();
  const auto found = fixtures.find(bytes);
  return found == fixtures.end() ? std::string(bytes) : found->second;
}

}  // namespace

std::map<std::string, FuzzBody>& fuzz_targets() {
  static std::map<std::string, FuzzBody> targets;
  return targets;
}

FuzzTarget::FuzzTarget(const std::string& name, FuzzBody body) {
  fuzz_targets()[name] = std::move(body);
}

void run_target(const FuzzBody& body, std::string_view input) {
  try {
    body(input);
  } catch (const ReadError&) {
    return;
  } catch (const UsageError&) {
    return;
  }
}

const Knowledge& built_in_knowledge() {
  static const Knowledge tables;
  return tables;
}

std::vector<InputFile> split_input(std::string_view input, const std::string& first_name) {
  constexpr std::string_view kOpen = "==> ";
  constexpr std::string_view kClose = " <==\n";
  constexpr std::size_t kMostFiles = 64;
  std::vector<InputFile> files;
  for (std::string name = first_name; files.size() < kMostFiles;) {
    const std::size_t open = input.find(kOpen);
    const std::size_t close = input.find(kClose, open == std::string::npos ? open : open + 4);
    const std::string_view bytes = input.substr(0, close == std::string::npos ? close : open);
    if (!bytes.empty() || !files.empty()) files.push_back({name, with_fixture(bytes)});
    if (close == std::string::npos) break;
    name = input.substr(open + kOpen.size(), close - open - kOpen.size());
    input.remove_prefix(close + kClose.size());
  }
  return files;
}

std::string write_files(const std::vector<InputFile>& files) {
  static const ScratchFolder scratch;
  // Inputs lead upwards with "..", and are to find nothing there.
  std::string folder = scratch.path() + "/a/b/c/subject";
  fs::remove_all(folder);
  fs::create_directories(folder);
  for (const InputFile& file : files) {
    const std::string path = folder + tidy_path("/" + file.name.substr(0, file.name.find('\0')));
    std::error_code ignored;
    fs::create_directories(parent_path(path), ignored);
    std::ofstream(path, std::ios::binary) << file.bytes;
  }
  return folder;
}

Target target_for(std::string_view input) {
  static const std::array<Target, 4> targets = [] {
    std::array<Target, 4> all = {targets::read_gpu_option("1080ti", built_in_knowledge()),
                                 targets::read_gpu_option("t4", built_in_knowledge()),
                                 targets::read_gpu_option("a100", built_in_knowledge()),
                                 targets::read_gpu_option("5090", built_in_knowledge())};
    targets::apply_driver_option("470", built_in_knowledge(), all[0]);
    targets::apply_driver_option("580", built_in_knowledge(), all[1]);
    targets::apply_driver_option("535", built_in_knowledge(), all[2]);
    targets::apply_driver_option("570", built_in_knowledge(), all[3]);
    for (Target& target : all) target.platform = {"linux", "amd64"};
    return all;
  }();
  return targets.at(input.size() % targets.size());
}

void require_plain(std::string_view text) {
  const auto is_control = [](unsigned char byte) {
    return (byte < ' ' && byte != '\n') || byte == 0x7f;
  };
  if (std::ranges::none_of(text, is_control)) return;
  std::cerr << "a control character reached a report:\n" << report::escape_lines(text, "") << '\n';
  std::abort();
}

void judge_and_report(const Stack& stack, const Target& target) {
  const CheckReport report{{rules::judge(stack, target, {}, built_in_knowledge())}, std::nullopt};
  require_plain(report::check_as_text(report.results, {false, true}));
  require_plain(report::check_as_json(report));
  require_plain(report::check_as_markdown(report));
}

}  // namespace kernfit

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const kernfit::FuzzBody& body = kernfit::fuzz_targets().at(
      kernfit::os::Environment::of_this_process().get("KERNFIT_FUZZ").value_or(""));
  kernfit::run_target(body, {bytes, size});
  return 0;
}
