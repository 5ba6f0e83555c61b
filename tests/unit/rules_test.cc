#include <gtest/gtest.h>

#include "base/text.h"
#include "remedy/render/sentences.h"
#include "rules/judge.h"
#include "support.h"
#include "targets/named_target.h"

namespace kernfit {
namespace {

// A module from words such as "sm_80 compute_80 lto_80", as that toolkit would write it.
ModuleGroup module_of(std::string_view images, std::string_view toolkit) {
  ModuleGroup group;
  group.count = 1;
  group.has_code = true;
  group.toolkit = ToolkitVersion::parse(toolkit);
  for (const std::string_view word : split(images, ' ')) {
    CodeImage image;
    image.kind = word.starts_with("sm") ? ImageKind::kCubin : ImageKind::kPtx;
    if (word.starts_with("lto")) image.kind = ImageKind::kLto;
    if (word.starts_with("new")) image.kind = ImageKind::kOther;
    image.arch = Arch::parse("sm" + std::string(word.substr(word.find('_')))).value();
    if (image.kind == ImageKind::kPtx)
      image.ptx = built_in_knowledge().toolkit_up_to(group.toolkit.value()).ptx;
    group.images[image].count = 1;
  }
  return group;
}

// Modules are separated by semicolons.
Stack stack_of(std::string_view modules, std::string_view toolkit, const std::string& library = "",
               std::string_view version = "") {
  Binary binary;
  for (const std::string_view images : split(modules, ';')) {
    binary.modules.push_back(module_of(trim(images), toolkit));
  }
  if (!library.empty())
    binary.library = {library, LibraryVersion::parse(version).value_or(LibraryVersion{})};
  Stack stack;
  stack.components.emplace_back().name = "x.so";
  stack.components.back().binaries = {binary};
  return stack;
}

Target target_of(std::string_view gpu, std::string_view driver,
                 std::string_view platform = "linux/amd64") {
  Target target = targets::read_gpu_option(gpu, built_in_knowledge());
  target.platform = Platform::parse(platform);
  if (!driver.empty()) targets::apply_driver_option(driver, built_in_knowledge(), target);
  return target;
}

Result result_of(const Stack& stack, std::string_view gpu, std::string_view driver = "") {
  return rules::judge(stack, target_of(gpu, driver), {}, built_in_knowledge());
}

// "fails driver-too-old", or just "runs".
std::string outcome(const Result& result) {
  std::string text(name_of(result.verdict));
  if (result.verdict < Verdict::kJit)
    text += " " + std::string(name_of(result.findings.at(0).cause));
  return text;
}

std::string outcome(const Stack& stack, std::string_view gpu, std::string_view driver = "") {
  return outcome(result_of(stack, gpu, driver));
}

constexpr std::string_view kNoCode = "fails no-code-for-gpu";

TEST(Fit, TegraTakesOnlyItsOwnMachineCode) {
  EXPECT_EQ(outcome(stack_of("sm_50", "10.2"), "jetson nano"), kNoCode);
  EXPECT_EQ(outcome(stack_of("sm_70", "11.4"), "xavier"), kNoCode);
  EXPECT_EQ(outcome(stack_of("sm_72", "11.4"), "t4"), kNoCode);
  EXPECT_EQ(outcome(stack_of("sm_80", "12.2"), "orin", "cuda12.6"), kNoCode);
  EXPECT_EQ(outcome(stack_of("sm_80 compute_80", "12.2"), "orin", "cuda12.6"), "jit");
  EXPECT_EQ(outcome(stack_of("sm_80", "13.2"), "orin", "cuda13.2"), "runs");
}

TEST(Fit, ThorHasTwoNumbersAndItsOwnFamily) {
  EXPECT_EQ(outcome(stack_of("sm_101", "12.9"), "thor"), "runs");
  EXPECT_EQ(outcome(stack_of("sm_101", "12.9"), "b300"), kNoCode);
  EXPECT_EQ(outcome(stack_of("sm_100f compute_100f", "13.0"), "thor"), kNoCode);
  EXPECT_EQ(outcome(stack_of("sm_100f", "13.0"), "sm_107"), "runs");
}

TEST(Driver, MinorVersionCompatibilityStartsAtItsFloor) {
  const Stack cuda11 = stack_of("sm_70", "11.8");
  EXPECT_EQ(outcome(cuda11, "v100", "450.80.02"), "runs");
  EXPECT_EQ(outcome(cuda11, "v100", "450.51.06"), "fails driver-too-old");
  EXPECT_EQ(outcome(stack_of("sm_70", "11.0"), "v100", "450.51.06"), "runs");
  EXPECT_EQ(outcome(stack_of("sm_70", "12.9"), "v100", "525.60.13"), "runs");
  EXPECT_EQ(outcome(stack_of("sm_70", "12.0"), "v100", "520"), "fails driver-too-old");
  EXPECT_EQ(result_of(cuda11, "v100").oldest_driver.value().str(), "driver 450.80.02");
}

TEST(Driver, BeforeCuda11EachToolkitNeedsItsOwn) {
  EXPECT_EQ(outcome(stack_of("sm_61", "10.1"), "1080ti", "410.79"), "fails driver-too-old");
  EXPECT_EQ(outcome(stack_of("sm_61", "10.0"), "1080ti", "410.79"), "runs");
}

TEST(Driver, WindowsHasItsOwnNumbers) {
  const Stack stack = stack_of("sm_70", "11.8");
  const auto on_windows = [&](std::string_view gpu, std::string_view driver) {
    return outcome(
        rules::judge(stack, target_of(gpu, driver, "windows/amd64"), {}, built_in_knowledge()));
  };
  EXPECT_EQ(on_windows("v100", "451.82"), "fails driver-too-old");
  EXPECT_EQ(on_windows("v100", "452.39"), "runs");
  EXPECT_EQ(on_windows("v100", "cuda11.0"), "runs");
  EXPECT_EQ(on_windows("v100", "581.57"), "runs");
}

TEST(Driver, PtxNeedsADriverOfItsOwnRelease) {
  const Stack stack = stack_of("sm_80 compute_80", "12.6");
  EXPECT_EQ(outcome(stack, "h100", "550"), "fails ptx-too-new");
  EXPECT_EQ(outcome(stack, "h100", "555"), "jit");  // 12.5 and 12.6 share PTX 8.5
  EXPECT_EQ(outcome(stack, "a100", "525"), "runs");
  EXPECT_EQ(result_of(stack, "h100").oldest_driver.value().str(), "driver 555");
}

TEST(Driver, MustKnowTheGpu) {
  const Stack stack = stack_of("sm_35 sm_61 compute_61", "11.4");
  EXPECT_EQ(outcome(stack, "rtx 5090", "565"), "fails driver-lacks-gpu");
  EXPECT_EQ(outcome(stack, "1080ti", "590"), "fails driver-lacks-gpu");
  EXPECT_EQ(outcome(stack, "k80", "470.256.02"), "runs");
  EXPECT_EQ(outcome(stack, "k80", "495"), "fails driver-lacks-gpu");
}

TEST(Driver, IsNeverAdvisedPastTheGpusLast) {
  const Result result = result_of(stack_of("sm_35", "12.0"), "k80");
  ASSERT_EQ(outcome(result), "fails driver-too-old");
  EXPECT_EQ(remedy::describe_plans(result.findings[0].fixes),
            std::vector<std::string>{"rebuild it with CUDA 6.5 to 11.8"});
}

TEST(Driver, ALaterMinorReleaseOnAJetsonIsUnknown) {
  EXPECT_EQ(outcome(stack_of("sm_87", "12.8"), "orin", "cuda12.6"), "unknown driver-too-old");
  EXPECT_EQ(outcome(stack_of("sm_87", "12.2"), "orin", "cuda11.4"), "fails driver-too-old");
}

TEST(NewerThanTables, IsJudgedByTheGeneralRulesAndSaysSo) {
  const Result result = result_of(stack_of("sm_120 compute_120", "13.0"), "sm_190");
  EXPECT_EQ(result.verdict, Verdict::kJit);
  EXPECT_EQ(result.findings.back().cause, Cause::kNewerThanTables);
  const Stack future = stack_of("sm_90", "19.0");
  EXPECT_EQ(outcome(future, "h100"), "runs");
  EXPECT_EQ(outcome(future, "h100", "580"), "fails driver-too-old");
  EXPECT_EQ(outcome(future, "h100", "900"), "unknown driver-too-old");
}

TEST(Modules, AnUnknownEntryIsNeverAFailure) {
  EXPECT_EQ(outcome(stack_of("sm_80 new_100", "13.0"), "b200"), "unknown no-code-for-gpu");
  EXPECT_EQ(outcome(stack_of("sm_80 new_100", "13.0"), "a100"), "runs");
  EXPECT_FALSE(result_of(stack_of("sm_80 new_100", "13.0"), "b200").oldest_driver);
}

TEST(Modules, OnlyAKnownLibraryIsJudgedByItsWidest) {
  const std::string_view modules = "sm_75 sm_80 sm_90; sm_90a; sm_70 sm_75; lto_50";
  EXPECT_EQ(outcome(stack_of(modules, "12.4", "cuBLASLt"), "a100"), "runs");
  EXPECT_EQ(outcome(stack_of(modules, "12.4", "cuBLASLt"), "v100"), kNoCode);
  EXPECT_EQ(outcome(stack_of(modules, "12.4"), "a100"), "partial no-code-for-gpu");
}

TEST(Modules, OfOneGenerationEachAreAlternatives) {
  const Stack cufft = stack_of("sm_75; sm_80; sm_90; compute_75; lto_75", "13.0", "cuFFT");
  EXPECT_EQ(outcome(cufft, "t4"), "runs");
  EXPECT_EQ(outcome(cufft, "b200"), "jit");
  EXPECT_EQ(outcome(cufft, "v100"), kNoCode);
}

TEST(Modules, NarrowPtxThatIsTooNewCountsExceptInNvidiasLibraries) {
  const std::string_view modules = "sm_75 sm_80 sm_90; sm_80 compute_80";
  EXPECT_EQ(outcome(stack_of(modules, "12.9", "PyTorch"), "h100", "550"), "partial ptx-too-new");
  EXPECT_EQ(outcome(stack_of(modules, "12.9", "PyTorch"), "h100", "575"), "runs");
  EXPECT_EQ(outcome(stack_of(modules, "12.9", "cuBLASLt"), "h100", "550"), "runs");
}

TEST(Modules, AHelperWithOldPtxDoesNotWidenANvidiaLibrary) {
  const Stack cutensor =
      stack_of("sm_75 sm_80 sm_90; compute_50 sm_75 sm_80 sm_90", "12.9", "cuTENSOR");
  EXPECT_EQ(outcome(cutensor, "v100"), kNoCode);
  EXPECT_EQ(outcome(cutensor, "t4"), "runs");
}

TEST(Limits, OverruleCodeThatWouldLoad) {
  EXPECT_EQ(outcome(stack_of("sm_70 compute_70", "10.1", "cuDNN", "7.6.5"), "a100"), kNoCode);
  EXPECT_EQ(outcome(stack_of("sm_70 compute_70", "10.1", "cuDNN", "7.6.5"), "t4"), "runs");
  EXPECT_EQ(outcome(stack_of("sm_70 sm_80", "12.9", "cuDNN", "9.11.0"), "v100"), kNoCode);
  EXPECT_EQ(outcome(stack_of("sm_70 sm_80", "12.9", "cuDNN", "9.10.2"), "v100"), "runs");
  EXPECT_EQ(outcome(stack_of("sm_80 sm_86", "11.4", "cuDNN", "8.2.2"), "rtx 4090"), "runs");
}

TEST(Limits, ThatDependOnAnUnreadVersionAreUnknown) {
  const Stack stack = stack_of("sm_70 sm_80", "12.9", "cuDNN", "9");
  EXPECT_EQ(outcome(stack, "v100"), "unknown no-code-for-gpu");
  EXPECT_EQ(outcome(stack, "a100"), "runs");
}

const Architecture& any_architecture() {
  return built_in_knowledge().architectures()[pick(2, built_in_knowledge().architectures().size())];
}

std::string any_images() {
  std::vector<std::string> words;
  for (std::size_t left = pick(1, 4); left > 0; --left) {
    const std::array<std::string, 4> suffixes = {"", "", "a", "f"};
    words.push_back((pick(0, 2) == 0 ? "sm_" : "compute_") +
                    std::to_string(any_architecture().capability.packed()) +
                    suffixes.at(pick(0, 4)));
  }
  return join(words, " ");
}

std::string any_toolkit() {
  return built_in_knowledge()
      .toolkits()[pick(4, built_in_knowledge().toolkits().size())]
      .version.str();
}

TEST(Properties, AnotherImageNeverMakesItWorse) {
  for_all([] {
    const std::string images = any_images();
    const std::string toolkit = any_toolkit();
    const std::string gpu = any_architecture().capability.str();
    const std::string driver = "cuda" + any_toolkit();
    RC_ASSERT(result_of(stack_of(images + " " + any_images(), toolkit), gpu, driver).verdict >=
              result_of(stack_of(images, toolkit), gpu, driver).verdict);
  });
}

TEST(Properties, TheOldestDriverDoesAsWellAsTheNewest) {
  for_all([] {
    const Architecture& gpu = any_architecture();
    const std::string own = "compute_" + std::to_string(gpu.capability.packed());
    const Stack stack = stack_of(any_images() + " " + own + ";" + any_images(), any_toolkit());
    const Result newest = result_of(stack, gpu.capability.str());
    RC_PRE(newest.oldest_driver.has_value());
    const Driver& oldest = newest.oldest_driver.value();
    const std::string driver = oldest.version ? oldest.version->str() : "cuda" + oldest.cuda.str();
    RC_ASSERT(result_of(stack, gpu.capability.str(), driver).verdict == newest.verdict);
  });
}

TEST(Properties, EveryBadVerdictHasAFindingWithAFix) {
  for_all([] {
    const Result result = result_of(stack_of(any_images() + ";" + any_images(), any_toolkit()),
                                    any_architecture().capability.str(), "cuda" + any_toolkit());
    RC_ASSERT(worst_verdict(result.findings, Verdict::kRuns) == result.verdict);
    if (result.verdict < Verdict::kRuns) {
      RC_ASSERT(result.findings.at(0).verdict == result.verdict);
      RC_ASSERT(!result.findings.at(0).fixes.empty());
    }
  });
}

}  // namespace
}  // namespace kernfit
