// Stands in for libFuzzer in the tests: runs each target on its corpus and its findings.
#include <filesystem>
#include <iostream>

#include "harness.h"
#include "io/file.h"

namespace {

int replay_folder(const kernfit::FuzzBody& body, const std::string& folder) {
  int count = 0;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    std::cout << entry.path().string() << std::endl;
    kernfit::run_target(body, kernfit::io::File(entry.path()).head(kernfit::kMiB));
    ++count;
  }
  return count;
}

}  // namespace

int main() {
  try {
    for (const auto& [name, body] : kernfit::fuzz_targets()) {
      if (replay_folder(body, TESTS "/fuzz/corpus/" + name) == 0)
        throw std::runtime_error(name + " has no corpus");
      replay_folder(body, TESTS "/fuzz/findings/" + name);
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
