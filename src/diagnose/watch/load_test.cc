#include "diagnose/watch/load_test.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "targets/driver_libraries.h"

namespace kernfit::diagnose {
namespace {

// Whether the driver found an image that it can use. Returns nothing for an error that is not about
// the image, such as a lack of memory.
std::optional<bool> has_taken_image(int error, ModuleRole role) {
  constexpr int kSymbolNotFound = 500;  // it took an image, which needs another module
  constexpr std::array kNoImage = {209, 221, 222, 223};
  constexpr std::array kBadImage = {200, 218, 300};  // also for an input that is not yet linked
  if (error == 0 || error == kSymbolNotFound) return true;
  const bool is_bad = std::ranges::count(kBadImage, error) > 0 && role != ModuleRole::kRelocatable;
  return is_bad || std::ranges::count(kNoImage, error) > 0 ? std::optional(false) : std::nullopt;
}

void write_at(const os::File& file, std::uint64_t offset, std::string_view bytes) {
  try {
    file.write_at(offset, bytes);
  } catch (const ReadError& error) {
    throw std::runtime_error(std::string("cannot hold the modules in memory: ") + error.what());
  }
}

std::string why_unanswered(const os::Outcome& outcome, std::chrono::seconds time_limit) {
  if (outcome.timed_out) return "no answer in " + std::to_string(time_limit.count()) + " s";
  if (!contains(outcome.output, "\ndone ") && outcome.exit && outcome.exit->signal)
    return "the driver crashed with signal " + std::to_string(*outcome.exit->signal);
  return "the driver could not be asked";
}

}  // namespace

LoadTest::LoadTest(const std::vector<ModuleTest>& modules) : file_(os::File::in_memory()) {
  std::uint64_t end = 0;
  for (const ModuleTest& module : modules) {
    // The padding includes at least one zero byte, which must end a PTX text.
    constexpr std::uint64_t kAlignment = 16;
    const std::uint64_t padded = (module.group.sample.size / kAlignment + 1) * kAlignment;
    const std::array<std::uint64_t, 2> header = {padded, 0};
    write_at(file_, end, {reinterpret_cast<const char*>(header.data()), sizeof header});
    offsets_.push_back(end + sizeof header);
    end = offsets_.back() + padded;
    write_at(file_, end - 1, {"\0", 1});
  }
}

void LoadTest::fill(std::size_t index, const std::string& bytes) {
  write_at(file_, offsets_[index], bytes);
}

void LoadTest::run(std::size_t gpu, os::Environment environment, std::chrono::seconds time_limit,
                   Verification& verification) const {
  environment.variables.try_emplace("CUDA_MODULE_LOADING", "EAGER");
  environment.variables["CUDA_CACHE_DISABLE"] = "1";  // nothing is to be left in the user's cache
  const os::Outcome outcome =
      targets::start_probe({"verify", std::to_string(gpu)}, environment, &file_)
          .wait_until(std::chrono::steady_clock::now() + time_limit);
  verification.kernel.answer = why_unanswered(outcome, time_limit);
  for (ModuleTest& module : verification.modules) module.answer = verification.kernel.answer;

  auto module = verification.modules.begin();
  for (const std::string_view line : split(outcome.output, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 2) continue;
    const int error = parse_number(words[1]).value_or(-1);
    const bool is_named = words.size() > 2 && !words[2].empty();
    const std::string answer = is_named ? std::string(words[2]) : "error " + std::to_string(error);
    if (words[0] == "kernel" || (words[0] == "error" && error != 0)) {
      // kernfit's test kernel is PTX, so it cannot load if the user has switched the JIT off.
      const bool is_switched_off =
          error != 0 && !verification.predicted.target.jit.disabled_by.empty();
      verification.kernel = {is_switched_off ? std::nullopt : std::optional(error == 0), answer};
    } else if (words[0] == "module" && module != verification.modules.end()) {
      module->loaded = has_taken_image(error, module->group.role);
      (module++)->answer = answer;
    }
  }
}

}  // namespace kernfit::diagnose
