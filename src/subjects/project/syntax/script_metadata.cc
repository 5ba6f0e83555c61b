#include "subjects/project/syntax/script_metadata.h"

#include <algorithm>

#include "base/re2_text.h"
#include "base/text.h"
#include "io/bounded_toml.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/toml_file.h"

namespace kernfit::subjects {

std::optional<Gap> find_script_gap(const std::string& text, const std::string& shown,
                                   const Catalogue& catalogue) {
  constexpr std::size_t kLargestBlock = 64 * kKiB;
  static const RE2 kOpening(R"((?m)^(#[ \t]*/// script)[ \t\r]*$)", RE2::Latin1);
  static const RE2 kBlock(R"((?m)\A.*\n((?:[ \t\r]*(?:#.*)?\n)*?)[ \t]*#[ \t]*///[ \t\r]*$)",
                          RE2::Latin1);
  static const RE2 kCommentSign(R"((?m)^[ \t]*# ?)", RE2::Latin1);
  re2::StringPiece opening;
  if (!contains(text, kScriptMetadataStart) || !RE2::PartialMatch(text, kOpening, &opening))
    return std::nullopt;
  // `line` counts from the one after the opening line.
  const auto gap_at = [&](std::size_t line, const char* reason) {
    line += std::count(text.data(), opening.data(), '\n') + 1;
    return Gap{"a script's own dependencies", Location(shown, line), reason, false,
               "put them in a requirements.txt, and check that"};
  };
  const auto is_plain = [&](auto item) {
    const std::string_view requirement = trim(item.value_or(std::string_view()));
    return catalogue.is_plain_package(normalise_name(name_in_requirement(requirement))) &&
           requirement.find_first_of("[@") == std::string_view::npos;
  };
  std::string settings;
  if (!RE2::PartialMatch(text.substr(opening.data() - text.data(), kLargestBlock), kBlock,
                         &settings))
    return gap_at(0, "the block that lists them is not closed by `# ///`, or is over 64 KiB");
  RE2::GlobalReplace(&settings, kCommentSign, "");
  try {
    const toml::table table = io::parse_bounded_toml(settings);
    if (std::ranges::all_of(items_of(table["dependencies"]), is_plain)) return std::nullopt;
    return gap_at(table["dependencies"].node()->source().begin.line,
                  "they are installed apart from the project, and kernfit does not follow them");
  } catch (const toml::parse_error& error) {
    return gap_at(error.source().begin.line, "the block that lists them is not valid TOML");
  } catch (const ReadError&) {
    return gap_at(1, "the block that lists them is too large");
  }
}

}  // namespace kernfit::subjects
