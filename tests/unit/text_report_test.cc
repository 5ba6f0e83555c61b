#include "report/text_report.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.h"

namespace kernfit {
namespace {

std::string verbose_text_lacking(int kernels) {
  Finding finding;
  for (int n = 0; n < kernels; ++n)
    finding.missing_kernels.push_back(fmt::format("void gemm<{}, {:x<200}>()", n, ""));
  return report::findings_as_text({finding}, {.verbose = true});
}

TEST(VerboseText, ListsAFewKernelsInFull) {
  EXPECT_TRUE(contains(verbose_text_lacking(20), fmt::format("gemm<19, {:x<200}>()\n", "")));
}

TEST(VerboseText, SumsUpThousands) {
  EXPECT_TRUE(verbose_text_lacking(3000).ends_with(
      "\n  lacks    void gemm<...> in 3000 variants\n           --json lists all 3000\n"));
}

}  // namespace
}  // namespace kernfit
