#include "diagnose/watch/load_test.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "io/file.h"
#include "targets/driver_libraries.h"

namespace kernfit::diagnose {
namespace {

// Nothing for an error that is not about the image, such as a lack of memory.
std::optional<bool> has_taken_image(int error, ModuleRole role) {
  constexpr int kSymbolNotFound = 500;  // it took an image, which needs another module
  constexpr std::array kNoImage = {209, 221, 222, 223};
  constexpr std::array kBadImage = {200, 218, 300};  // also for an input that is not yet linked
  if (error == 0 || error == kSymbolNotFound) return true;
  const bool is_bad = std::ranges::count(kBadImage, error) > 0 && role != ModuleRole::kRelocatable;
  return is_bad || std::ranges::count(kNoImage, error) > 0 ? std::optional(false) : std::nullopt;
}

void write_at(const os::Descriptor& file, std::uint64_t offset, const void* bytes,
              std::size_t size) {
  if (::pwrite(file.get(), bytes, size, static_cast<off_t>(offset)) != static_cast<ssize_t>(size))
    throw std::runtime_error("cannot hold the modules in memory: " + io::describe_error(errno));
}

std::string why_unanswered(const os::ChildOutput& output, std::chrono::seconds time_limit) {
  if (output.timed_out) return "no answer in " + std::to_string(time_limit.count()) + " s";
  if (!contains(output.report, "\ndone ") && output.signal)
    return "the driver crashed with signal " + std::to_string(*output.signal);
  return "the driver could not be asked";
}

}  // namespace

LoadTest::LoadTest(const std::vector<ModuleTest>& modules)
    : file_(::memfd_create("kernfit-modules", MFD_CLOEXEC)) {
  std::uint64_t end = 0;
  for (const ModuleTest& module : modules) {
    // PTX is a text, which a zero must end.
    constexpr std::uint64_t kAlignment = 16;
    const std::uint64_t padded = (module.group.sample.size / kAlignment + 1) * kAlignment;
    const std::array<std::uint64_t, 2> header = {padded, 0};
    write_at(file_, end, header.data(), sizeof header);
    offsets_.push_back(end + sizeof header);
    end = offsets_.back() + padded;
    write_at(file_, end - 1, "", 1);
  }
}

void LoadTest::fill(std::size_t index, const std::string& bytes) {
  write_at(file_, offsets_[index], bytes.data(), bytes.size());
}

void LoadTest::run(std::size_t gpu, os::Environment environment, std::chrono::seconds time_limit,
                   Verification& verification) const {
  environment.variables.try_emplace("CUDA_MODULE_LOADING", "EAGER");
  environment.variables["CUDA_CACHE_DISABLE"] = "1";  // nothing is to be left in the user's cache
  const os::ChildOutput output =
      targets::start_probe({"verify", std::to_string(gpu)}, environment, file_.get())
          .finish(std::chrono::steady_clock::now() + time_limit);
  verification.kernel.answer = why_unanswered(output, time_limit);
  for (ModuleTest& module : verification.modules) module.answer = verification.kernel.answer;

  auto module = verification.modules.begin();
  for (const std::string_view line : split(output.report, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 2) continue;
    const int error = parse_number(words[1]).value_or(-1);
    const bool is_named = words.size() > 2 && !words[2].empty();
    const std::string answer = is_named ? std::string(words[2]) : "error " + std::to_string(error);
    if (words[0] == "kernel" || (words[0] == "error" && error != 0)) {
      // Ours is PTX, which the user may have switched off.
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
