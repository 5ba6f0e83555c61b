#include "report/terminal.h"

#include <gtest/gtest.h>

#include "support.h"

namespace kernfit {
namespace {

TEST(Escape, KeepsTextAndDefusesTheRest) {
  EXPECT_EQ(report::escape("données/模型.so"), "données/模型.so");
  EXPECT_EQ(report::escape("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(report::escape("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(report::escape(std::string("\xe2\x80") + '\xae'), "\\xe2\\x80\\xae");
  EXPECT_EQ(report::escape("caf\xe9"), "caf\\xe9");
}

TEST(Escape, LeavesNoControlCharacterAndIsStable) {
  for_all([] {
    const std::string escaped = report::escape(*rc::gen::arbitrary<std::string>());
    RC_ASSERT(std::none_of(escaped.begin(), escaped.end(),
                           [](unsigned char letter) { return letter < 0x20 || letter == 0x7f; }));
    RC_ASSERT(report::escape(escaped) == escaped);
  });
}

TEST(Table, AlignsColouredCells) {
  const std::string red = report::TextStyle{true, false}.paint(Verdict::kFails, "no");
  EXPECT_EQ(report::format_table({{red, "a"}, {"long", "b"}}, ""), red + "    a\nlong  b\n");
}

}  // namespace
}  // namespace kernfit
