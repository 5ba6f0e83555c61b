#include "subjects/project/syntax/arch_lists.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/re2_text.h"
#include "base/text.h"

namespace kernfit::subjects {
namespace {

void check_arch_count(std::size_t count) {
  constexpr std::size_t kMostItems = 1000;
  require_at_most(count, kMostItems, "architectures in a list");
}

CodeImage image_for(ImageKind kind, Arch arch) {
  return {kind, arch, Compression::kNone, {}};
}

// False if it is no architecture.
bool add_value(std::string_view text, ListSyntax syntax, ListItem& item) {
  static const RE2 kValue(
      R"((?i)(?:sm_?)?(\d{1,2})\.?(\d)([af]?)(\(\d\.\d\))?(\+ptx|-real|-virtual)?)");
  std::string major, minor, suffix, base, ending;  // NOLINT(readability-isolate-declaration)
  if (!RE2::FullMatch(std::string(text), kValue, &major, &minor, &suffix, &base, &ending))
    return false;
  const std::optional<Arch> arch = Arch::parse("sm_" + major + minor + to_lower(suffix));
  if (!arch) return false;
  if (item.code.empty()) item.compiled = arch->capability;
  if (ending != "-virtual") item.code.push_back(image_for(ImageKind::kCubin, *arch));
  if (ending.empty() ? syntax == ListSyntax::kCmake : ending != "-real")
    item.code.push_back(image_for(ImageKind::kPtx, *arch));
  return true;
}

void add_code(const std::string& text, bool sm_brings_ptx, ListItem& item) {
  static const RE2 kName(R"(((?:sm|compute)_\d{2,3}[af]?))");
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, kName, &name);) {
    const std::optional<Arch> arch = Arch::parse(name);
    if (arch && name.starts_with("sm")) item.code.push_back(image_for(ImageKind::kCubin, *arch));
    if (arch && (sm_brings_ptx || !name.starts_with("sm")))
      item.code.push_back(image_for(ImageKind::kPtx, *arch));
    check_arch_count(item.code.size());
  }
}

}  // namespace

void add_ptx(Arch arch, ListItem& item) {
  const CodeImage ptx = image_for(ImageKind::kPtx, arch);
  if (item.code.back() != ptx) item.code.push_back(ptx);
}

ArchList parse_arch_values(const Traced& text, ListSyntax syntax, const Knowledge& knowledge) {
  static const RE2 kNative("(?i)native|auto|all|all-major|common");
  const auto& generations = knowledge.catalogue().generations;
  ArchList list;
  list.syntax = syntax;
  list.extends_torch = syntax == ListSyntax::kTorch;
  list.place = text.place();
  for (const Traced& word : text.split("; ,\t\"'")) {
    ListItem item{word, word.sub(0, word.str().find_first_not_of("0123456789.")), {}, {}};
    const auto named = generations.find(word.str());
    for (const std::string_view value :
         split(named != generations.end() ? named->second : word.str(), ';'))
      add_value(value, syntax, item);
    if (!item.code.empty()) {
      list.items.push_back(std::move(item));
      check_arch_count(list.items.size());
    } else if (RE2::FullMatch(word.str(), kNative)) {
      list.is_native = true;
    } else if (word == "+PTX" && !list.items.empty()) {
      add_ptx(list.items.back().code.back().arch, list.items.back());
    } else if (!word.is_known()) {
      list.computed = "it is computed during the build";
    }
  }
  return list;
}

ArchList parse_nvcc_flags(const Traced& text) {
  static const RE2 kFlag(
      R"(((?:-gencode|--generate-code)[\s=;'",\\]*arch=compute_([\w\x01]*)\s*,\s*code=(\[[^\[\]]*\]|\\?"[^"]*"|[\w\x01]*)|)"
      R"((?:-arch|--gpu-architecture)[\s=;'",]*(?:(?:sm|compute)_([\w\x01]*)|native|all-major|all\b)))"
      R"((?:[\s;]+(?:-code|--gpu-code)[\s=]([\w,]+))?)",
      RE2::Latin1);
  ArchList list;
  re2::StringPiece rest(text.str());
  // NOLINTNEXTLINE(readability-isolate-declaration)
  re2::StringPiece flag, virtual_number, code, real_number, own_code;
  while (
      RE2::FindAndConsume(&rest, kFlag, &flag, &virtual_number, &code, &real_number, &own_code)) {
    const re2::StringPiece number = virtual_number.data() != nullptr ? virtual_number : real_number;
    ListItem item{text.sub(view_of(flag)), text.sub(view_of(number)), {}, {}};
    if (list.place.empty()) list.place = item.text.place();
    const bool is_shorthand = code.empty() && own_code.empty();
    add_code(is_shorthand ? item.text.str() : std::string(code.empty() ? own_code : code),
             is_shorthand, item);
    const std::optional<Arch> compiled = Arch::parse("sm_" + item.number.str());
    if (number.data() == nullptr) {
      list.is_native = true;
    } else if (!compiled || item.code.empty()) {
      list.computed = "it is computed during the build";
    } else {
      item.compiled = compiled->capability;
      list.items.push_back(std::move(item));
      check_arch_count(list.items.size());
    }
  }
  return list;
}

void add_list(Reading& reading, ArchList list, bool is_conditional) {
  check_arch_count(list.items.size());
  if (list.items.empty() && !list.is_native && list.computed.empty()) return;
  if (is_conditional) list.put_under_condition();
  if (list.place.empty()) list.place = reading.sources.shown(reading.declaration.path);
  list.image = reading.declaration.image;
  std::vector<ArchList>& lists = reading.declaration.lists;
  const auto is_same = [&](const ArchList& each) {
    return each.place == list.place && each.items.size() == list.items.size();
  };
  reading.budget.charge_bytes(list.bytes() + lists.size());
  if (find_first(lists, is_same) != nullptr) return;
  lists.push_back(std::move(list));
  reading.declaration.check_counts();
}

void add_arch_variable(Reading& reading, const std::string& name, const Traced& value,
                       bool is_conditional, bool is_argument) {
  const Knowledge& knowledge = reading.knowledge;
  if (name == "TORCH_CUDA_ARCH_LIST") {
    add_list(reading, parse_arch_values(value, ListSyntax::kTorch, knowledge), is_conditional);
  } else if (name == "CUDAARCHS" || name == "TCNN_CUDA_ARCHITECTURES") {
    add_list(reading, parse_arch_values(value, ListSyntax::kCmake, knowledge), is_conditional);
  } else if (name == "CMAKE_ARGS" && !is_argument) {
    add_command_line(reading, value.split(" \"'"), is_conditional);
  }
}

void add_command_line(Reading& reading, std::span<const Traced> words, bool is_conditional) {
  Traced line;
  ArchList opencv;
  for (const Traced& word : words) {
    (line += word) += Traced(" ");
    const std::string name = word.before("=").before(":").str();
    if (name.ends_with("CMAKE_CUDA_ARCHITECTURES"))
      add_list(reading, parse_arch_values(word.after("="), ListSyntax::kCmake, reading.knowledge),
               is_conditional);
    if (name.ends_with("CUDA_ARCH_BIN"))
      opencv = parse_arch_values(word.after("="), ListSyntax::kNumbers, reading.knowledge);
  }
  for (const Traced& word : words) {
    const ArchList ptx =
        contains(word.str(), "CUDA_ARCH_PTX=")
            ? parse_arch_values(word.after("="), ListSyntax::kNumbers, reading.knowledge)
            : ArchList();
    if (!ptx.items.empty() && !opencv.items.empty())
      add_ptx(ptx.items.front().code.front().arch, opencv.items.back());
  }
  add_list(reading, std::move(opencv), is_conditional);
  add_list(reading, parse_nvcc_flags(line), is_conditional);
}

}  // namespace kernfit::subjects
