#include "report/run_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/secrets/secrets.h"
#include "base/text.h"
#include "report/explanation_report.h"
#include "report/wording.h"

namespace kernfit::report {
namespace {

std::string duration(double seconds) {
  if (seconds < 120) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

// The most that was in use during each column.
std::vector<int> columns_of(const GpuMemory& gpu, double seconds, std::size_t width) {
  std::vector<int> columns(width, -1);
  for (const MemoryPoint& point : gpu.points) {
    const auto column =
        static_cast<std::size_t>(point.seconds / seconds * static_cast<double>(width));
    int& most = columns[std::min(column, width - 1)];
    most = std::max(most, point.used_mib);
  }
  // Where there is no sample, the last one holds.
  auto point = gpu.points.begin();
  for (std::size_t i = 0; i < width; ++i) {
    const double time = seconds * static_cast<double>(i) / static_cast<double>(width);
    while (point + 1 != gpu.points.end() && point[1].seconds <= time) ++point;
    if (columns[i] < 0) columns[i] = point->used_mib;
  }
  return columns;
}

std::string memory_chart(const GpuMemory& gpu, double seconds, bool has_blocks) {
  constexpr std::size_t kWidth = 60;
  constexpr int kRows = 4;
  constexpr int kSteps = 8;
  constexpr std::array<std::string_view, kSteps + 1> kBlocks = {" ", "▁", "▂", "▃", "▄",
                                                                "▅", "▆", "▇", "█"};
  constexpr std::string_view kPlain = " ...::::#";
  const std::vector<int> columns = columns_of(gpu, seconds, kWidth);
  std::string text = fmt::format("\nMemory in use on GPU {}\n", gpu.index);
  for (int row = kRows - 1; row >= 0; --row) {
    text += fmt::format("  {:>3}% |", 100 * (row + 1) / kRows);
    for (const int used : columns) {
      const auto step = static_cast<std::size_t>(
          std::clamp((gpu.percent(used) * kRows * kSteps + 50) / 100 - row * kSteps, 0, kSteps));
      text += has_blocks ? kBlocks.at(step) : kPlain.substr(step, 1);
    }
    text += "|\n";
  }
  return text + fmt::format("        0{:>{}}\n", duration(seconds), kWidth - 1);
}

std::string ending_of(const RunRecord& run, const Observations& seen) {
  const Ending& ending = run.ending;
  if (ending.exit_code == 0) {
    return seen.has("cpu-fallback") ? "exited with 0, but it fell back to the CPU"
                                    : "exited with 0, but it never used the GPU";
  }
  const std::string how = ending.signal ? fmt::format("was ended by signal {}", *ending.signal)
                                        : fmt::format("exited with {}", ending.exit_code);
  return how + " after " + duration(run.seconds);
}

std::string load_word(std::optional<bool> loads) {
  if (!loads) return "unknown";
  return *loads ? "loads" : "refused";
}

std::string module_table(const Verification& verification, const TextStyle& style) {
  constexpr std::size_t kMostArchs = 5;
  constexpr std::size_t kAllShownUpTo = 8;
  const bool shows_all = style.verbose || verification.modules.size() <= kAllShownUpTo;
  std::vector<std::vector<std::string>> rows = {
      {"File", "Images", "Modules", "Predicted", "Driver"}};
  for (const ModuleTest& module : verification.modules) {
    if (!shows_all && !module.differs() && (module.loaded || !module.predicted)) continue;
    const std::string answer = module.loaded == true ? "loads" : escape(module.answer);
    rows.push_back(
        {escape(file_name(module.path)), join_at_most(arch_names(module.group), kMostArchs),
         std::to_string(module.group.count), load_word(module.predicted),
         module.differs() ? style.paint(Verdict::kFails, answer + " (differs)") : answer});
  }
  if (rows.size() == 1) return "";
  return "\n" + format_table(rows, "  ");
}

std::string one_verification(const Verification& verification, const TextStyle& style) {
  const auto count = [&](std::optional<bool> loaded) {
    return std::ranges::count(verification.modules, loaded, &ModuleTest::loaded);
  };
  std::string agreement = "the driver left some modules unanswered";
  if (verification.agrees)
    agreement =
        *verification.agrees ? "the driver agrees with check" : "the driver DISAGREES with check";
  if (verification.modules.empty()) agreement = "there are no modules to load";
  std::string text = fmt::format(
      "{} on {}: {}\n", style.paint(verification.verdict, verdict_word(verification.verdict)),
      escape(describe_target(verification.predicted)), agreement);
  text += fmt::format("  check    {}\n", name_of(verification.predicted.verdict));
  for (const Finding& finding : verification.predicted.findings) {
    if (&finding == verification.predicted.findings.data() && finding.verdict < Verdict::kJit)
      text.insert(text.size() - 1, ": " + escape(finding.summary));
  }
  text += fmt::format("  kernel   kernfit's own {}\n",
                      verification.kernel.ran == true
                          ? "ran"
                          : "did not run: " + escape(verification.kernel.answer));
  if (!verification.modules.empty()) {
    text += fmt::format("  modules  one of each kind: {} loaded, {} refused, {} unanswered\n",
                        count(true), count(false), count(std::nullopt));
  }
  text += module_table(verification, style);
  if (verification.agrees == false)
    text +=
        "\nThe driver is right. Please report this, with the output of kernfit verify --json.\n";
  return text;
}

}  // namespace

std::vector<std::string> arch_names(const ModuleGroup& group) {
  std::vector<std::string> names;
  for (const auto& [image, totals] : group.images) {
    if (names.empty() || names.back() != image.arch_name()) names.push_back(image.arch_name());
  }
  return names;
}

std::string run_as_text(const RunRecord& run, const RunExplanation& whole, const Observations& seen,
                        const TextStyle& style, bool has_blocks) {
  constexpr std::size_t kLongestLine = 160;
  constexpr int kLeastCharted = 10;
  std::string text = fmt::format("\nkernfit: the command {}\n", ending_of(run, seen));
  if (run.ending.exit_code == 0 && whole.explanation.findings.empty()) {
    return text +
           "kernfit finds no fault that would keep it from the GPU, so see which device the "
           "program "
           "is set to use.\nIf it is meant for the CPU, set CUDA_VISIBLE_DEVICES to nothing.\n";
  }
  text += explanation_as_text(whole.explanation, seen, "", {style.colour, style.verbose, false});
  if (!run.driver_log.empty()) text += "\nThe driver's last errors:\n";
  for (const std::string& line : run.driver_log)
    text += "  " + escape(without_secrets(line).substr(0, kLongestLine)) + "\n";
  if (!whole.memory_remark.empty()) text += "\n" + escape(whole.memory_remark) + "\n";
  if (whole.memory && whole.memory->samples > 1 &&
      whole.memory->percent(whole.memory->peak_mib()) >= kLeastCharted)
    text += memory_chart(*whole.memory, run.seconds, has_blocks);
  return text + help_hint(whole.explanation.findings, style);
}

std::string verification_as_text(const std::vector<Verification>& verifications,
                                 const TextStyle& style) {
  std::vector<std::string> texts;
  texts.reserve(verifications.size());
  for (const Verification& each : verifications) texts.push_back(one_verification(each, style));
  return join(texts, "\n");
}

}  // namespace kernfit::report
