#include "subjects/project/versions.h"

#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "base/text.h"
#include "model/package.h"

namespace kernfit::subjects {
namespace {

std::string_view local_of(std::string_view version) {
  return version.substr(std::min(version.find('+'), version.size()));
}

bool admits_clause(std::string_view written, std::string_view version) {
  constexpr std::size_t kWhole = 6;
  const std::string clause = replace_all(replace_all(to_lower(written), " ", ""), "=v", "=");
  if (clause.empty()) return true;
  const std::string_view local = local_of(clause);
  const std::string_view plain = std::string_view(clause).substr(0, clause.size() - local.size());
  const bool is_final = plain.find_first_of("abcdpr") == std::string_view::npos;
  const bool is_same = is_final && (local.empty() || local == local_of(version));
  const bool holds = satisfies(version, plain, kWhole) == true;
  if (clause.starts_with("==")) return holds && is_same;
  if (clause.starts_with("!=")) return holds || !is_same;
  // A release comes after its own pre-releases, and before its post-releases.
  const bool is_equal =
      !is_final &&
      satisfies(version, "==" + release_of(plain.substr(plain.find_first_not_of("<>=~"))).str(),
                kWhole) == true;
  return is_equal ? (clause.front() == '<') == contains(plain, "post") : holds;
}

std::string bounded(std::string_view version, std::size_t fixed) {
  LibraryVersion bound = release_of(version);
  bound.parts.resize(std::min(bound.parts.size(), fixed));
  if (bound.parts.empty() || bound.parts.back() == std::numeric_limits<int>::max()) return "";
  ++bound.parts.back();
  return ">=" + std::string(version.substr(0, version.find('+'))) + ",<" + bound.str();
}

template <class Convert>
std::string convert_clauses(std::string_view constraint, Convert convert) {
  static const RE2 kSpacedOperator(R"(([<>=!~^])\s+)");
  std::string text = replace_all(constraint, "||", "|");
  RE2::GlobalReplace(&text, kSpacedOperator, "\\1");
  std::vector<std::string> alternatives;
  for (const std::string_view alternative : split(text, '|')) {
    std::vector<std::string> clauses;
    const std::string parted = replace_all(alternative, " ", ",");
    for (const std::string_view clause : split(parted, ',')) {
      if (!clause.empty() && clause != "*") clauses.push_back(convert(std::string(clause)));
    }
    alternatives.push_back(join(clauses, ","));
  }
  return join(alternatives, "|");
}

class MarkerParser {
 public:
  MarkerParser(std::string_view text, std::map<std::string, std::string> values, bool kernel_suits)
      : rest_(text.data(), text.size()), values_(std::move(values)), kernel_suits_(kernel_suits) {}

  std::optional<bool> parse() {
    const bool holds = any_of(0);
    return is_valid_ && trim({rest_.data(), rest_.size()}).empty() ? std::optional(holds)
                                                                   : std::nullopt;
  }

 private:
  bool any_of(int depth) {
    static const RE2 kOr(R"(\s*or\b)");
    static const RE2 kAnd(R"(\s*and\b)");
    bool any = false;
    do {
      bool all = true;
      do {
        all = comparison(depth) && all;
      } while (is_valid_ && RE2::Consume(&rest_, kAnd));
      any = any || all;
    } while (is_valid_ && RE2::Consume(&rest_, kOr));
    return any;
  }

  bool comparison(int depth) {
    constexpr int kDeepest = 32;
    constexpr std::size_t kLongestValue = 1000;
    static const RE2 kOpen(R"(\s*\()");
    static const RE2 kClose(R"(\s*\))");
    static const RE2 kComparison(
        R"(\s*("[^"]*"|'[^']*'|[\w.]+)\s*([<>=!~]=*|not\s+in\b|in\b)\s*("[^"]*"|'[^']*'|[\w.]+))");
    if (depth < kDeepest && RE2::Consume(&rest_, kOpen)) {
      const bool holds = any_of(depth + 1);
      is_valid_ = is_valid_ && RE2::Consume(&rest_, kClose);
      return holds;
    }
    std::string left;
    std::string relation;
    std::string right;
    is_valid_ = is_valid_ && RE2::Consume(&rest_, kComparison, &left, &relation, &right);
    if (!is_valid_) return false;
    if (is_about_kernel(left) || is_about_kernel(right)) {
      // Of all that a kernel's release may say, only this follows from the platform.
      const bool cannot_be_jetson =
          contains(left, "tegra") && value_of("platform_machine") != "aarch64";
      return cannot_be_jetson ? relation != "in" && relation != "==" : kernel_suits_;
    }
    left = value_of(left);
    right = value_of(right);
    is_valid_ = left.size() <= kLongestValue;
    if (!is_valid_) return false;
    if (relation.ends_with("in")) return contains(right, left) == (relation == "in");
    if (!release_of(left).parts.empty() && !release_of(right).parts.empty())
      return admits(relation + right, left);
    return relation == "!=" ? left != right : left == right;
  }

  static bool is_about_kernel(const std::string& word) {
    return word == "platform_release" || word == "platform_version";
  }

  std::string value_of(const std::string& word) {
    if (word.front() == '"' || word.front() == '\'') return word.substr(1, word.size() - 2);
    return values_[replace_all(word, ".", "_")];
  }

  re2::StringPiece rest_;
  std::map<std::string, std::string> values_;
  bool kernel_suits_;
  bool is_valid_ = true;
};

std::optional<bool> holds_for(std::string_view marker, const Platform& platform,
                              LibraryVersion python, bool kernel_suits) {
  python.parts.resize(2);
  const bool is_windows = platform.is_windows();
  const std::string amd64 = is_windows ? "AMD64" : "x86_64";
  return MarkerParser(marker,
                      {{"python_version", python.str()},
                       {"python_full_version", python.str() + ".99"},
                       {"implementation_version", python.str() + ".99"},
                       {"sys_platform", is_windows ? "win32" : "linux"},
                       {"platform_system", is_windows ? "Windows" : "Linux"},
                       {"os_name", is_windows ? "nt" : "posix"},
                       {"platform_machine", platform.str().ends_with("arm64") ? "aarch64" : amd64},
                       {"implementation_name", "cpython"},
                       {"platform_python_implementation", "CPython"}},
                      kernel_suits)
      .parse();
}

}  // namespace

bool admits(std::string_view specifier, std::string_view version) {
  return std::ranges::any_of(split(specifier, '|'), [&](std::string_view alternative) {
    return std::ranges::all_of(split(alternative, ','), [&](std::string_view clause) {
      return admits_clause(clause, version);
    });
  });
}

std::string exact_version(std::string_view specifier) {
  for (const std::string_view written : split(specifier, ',')) {
    const std::string_view clause = trim(written);
    if (clause.starts_with("==") && !contains(clause, "*") && !contains(specifier, "|"))
      return to_lower(clause.substr(std::min(clause.find_first_not_of("= v"), clause.size())));
  }
  return "";
}

std::string from_poetry(std::string_view constraint) {
  return convert_clauses(constraint, [](const std::string& clause) {
    const std::vector<int> parts = release_of(clause.substr(1)).parts;
    const auto first = std::ranges::find_if(parts, [](int part) { return part != 0; });
    if (clause.starts_with('^')) return bounded(clause.substr(1), first - parts.begin() + 1);
    if (clause.starts_with('~') && !clause.starts_with("~=")) return bounded(clause.substr(1), 2);
    if (clause.starts_with('=') && !clause.starts_with("==")) return "=" + clause;
    return contains("<>=!~", clause.substr(0, 1)) ? clause : "==" + clause;
  });
}

std::string from_conda(std::string_view constraint) {
  return convert_clauses(constraint, [](std::string clause) {
    if (clause.starts_with("==") || contains("<>!~", clause.substr(0, 1))) return clause;
    clause.erase(clause.find_last_not_of(".*") + 1);
    return "==" + clause.substr(clause.starts_with('=') ? 1 : 0) + ".*";
  });
}

Pythons only_python(const LibraryVersion& python) {
  if (python.parts.size() < 2) return kAnyPython;
  const int minor = python.parts[0] < 3 ? 0 : python.parts[1];
  return 1U << std::clamp(minor, std::countr_zero(kAnyPython), kNewestPython);
}

Pythons admitted_pythons(std::string_view specifier) {
  const std::string exact = exact_version(specifier);
  Pythons pythons = 0;
  for (int minor = std::countr_zero(kAnyPython); minor <= kNewestPython; ++minor) {
    const std::string python = "3." + std::to_string(minor);
    if (admits(specifier, python) || admits(specifier, python + ".99") ||
        exact.starts_with(python + "."))
      pythons |= 1U << minor;
  }
  return pythons;
}

LibraryVersion newest_of(Pythons pythons) {
  const int minor = static_cast<int>(std::bit_width(pythons)) - 1;
  return minor < 0 || minor == kNewestPython ? LibraryVersion() : LibraryVersion{{3, minor}};
}

std::string describe_pythons(Pythons pythons) {
  const std::string oldest = "Python 3." + std::to_string(std::countr_zero(pythons));
  if (newest_of(pythons).parts.empty()) return oldest + " and later";
  return std::has_single_bit(pythons) ? oldest : oldest + " to " + newest_of(pythons).str();
}

std::optional<Pythons> marker_holds(std::string_view marker, const Platform& platform,
                                    const LibraryVersion& known, bool kernel_suits) {
  if (known.parts.size() >= 2 || !contains(marker, "version")) {
    const std::optional<bool> holds = holds_for(marker, platform, known, kernel_suits);
    if (!holds) return std::nullopt;
    return *holds ? kAnyPython : 0;
  }
  Pythons pythons = 0;
  for (int minor = std::countr_zero(kAnyPython); minor <= kNewestPython; ++minor) {
    const std::optional<bool> holds = holds_for(marker, platform, {{3, minor}}, kernel_suits);
    if (!holds) return std::nullopt;
    if (*holds) pythons |= 1U << minor;
  }
  return pythons;
}

}  // namespace kernfit::subjects
