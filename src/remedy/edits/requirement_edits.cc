#include "remedy/edits/requirement_edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace kernfit::remedy {
namespace {

// As in Poetry's table or a Pipfile.
bool is_key(const WrittenPin& pin) {
  return pin.specifier.text().ends_with('"');
}

void rewrite(const WrittenPin& pin, const NewRequirement& wanted, Edits& edits) {
  const subjects::SourceFile& file = *pin.whole.file;
  const std::string_view old = pin.specifier.text();
  if (old.empty() && (trim(line_after(pin.whole)).starts_with('=') ||
                      trim(line_after(pin.whole)).starts_with('@') ||
                      trim(line_after(pin.whole)).starts_with('(')))
    return edits.refuse("kernfit cannot rewrite the requirement at " + pin.place().str());
  edits.name(pin.whole);
  if (!wanted.extras.empty() && !is_key(pin)) {
    // Its other extras stay, but two for CUDA would bring two builds.
    const std::string_view head =
        subjects::SourceSpan{&file, pin.whole.begin, pin.specifier.begin}.text();
    const std::size_t open = std::min(head.find('['), trim(head).size());
    Texts extras = {wanted.extras};
    for (const std::string_view each : split(head.substr(open), ',')) {
      const std::string name(trim(replace_all(replace_all(each, "[", ""), "]", "")));
      if (!name.empty() && !contains(wanted.extras, name) && !name.starts_with("cuda"))
        extras.push_back(name);
    }
    edits.replace({&file, pin.whole.begin + open, pin.specifier.begin},
                  "[" + join(extras, ",") + "]");
  }
  if (wanted.version.empty()) return;
  edits.replace(pin.specifier,
                is_key(pin) ? "= \"==" + wanted.version + "\"" : "==" + wanted.version);
}

void add_beside(const WrittenPin& anchor, const NewRequirement& wanted,
                const subjects::Project& project, Edits& edits) {
  const std::string text = wanted.name + (wanted.extras.empty() ? "" : "[" + wanted.extras + "]") +
                           (wanted.version.empty() ? "" : "==" + wanted.version);
  const subjects::Traced whole(anchor.whole);
  const FileSyntax syntax = syntax_of(*anchor.whole.file, project);
  const std::string_view lead = trim(line_before(anchor.whole));
  const bool is_quoted = lead.ends_with('"') || lead.ends_with('\'');
  if (is_key(anchor)) {
    edits.insert_line_before(whole,
                             fmt::format(R"({} = "{}")", wanted.name,
                                         wanted.version.empty() ? "*" : "==" + wanted.version));
  } else if (syntax == FileSyntax::kYaml) {
    edits.insert_item_before(whole, text);
  } else if (syntax == FileSyntax::kLines && lead.empty()) {
    edits.insert_line_before(whole, text);
  } else if (is_quoted && (syntax == FileSyntax::kToml || syntax == FileSyntax::kPython)) {
    const std::string item = lead.back() + text + lead.back() + ",";
    const std::size_t quote = anchor.whole.begin - 1;
    if (lead.size() == 1) return edits.insert_line_before(whole, item);
    edits.replace({anchor.whole.file, quote, quote}, item + " ");
  } else {
    edits.insert_words_after(whole, {text});
  }
}

}  // namespace

std::vector<WrittenPin> written_requirements(const std::string& name,
                                             const subjects::Declaration& declaration,
                                             const subjects::Project& project) {
  std::set<Location> places;
  for (const subjects::InstallerRun& run : declaration.installs) {
    for (const auto* list : {&run.requirements, &run.constraints, &run.overrides}) {
      for (const subjects::Wanted& each : *list) {
        if (each.name == name) places.insert(each.place);
      }
    }
  }
  if (places.empty()) return {};
  std::vector<WrittenPin> pins = find_pins(files_of(declaration, project), RE2(pin_pattern(name)));
  std::erase_if(pins, [&](const WrittenPin& pin) {
    return !places.contains(pin.place()) || is_for_other_platform(pin.whole, project);
  });
  return pins;
}

void edit_requirement(const NewRequirement& wanted, const subjects::Declaration& declaration,
                      const subjects::Project& project, Edits& edits) {
  const std::vector<WrittenPin> written = written_requirements(wanted.name, declaration, project);
  for (const WrittenPin& pin : written) {
    refuse_hashed_file(*pin.whole.file, project, edits);
    rewrite(pin, wanted, edits);
  }
  if (!written.empty()) return;
  // Without the requirement that brings it, any of the last run will do.
  std::vector<const subjects::Wanted*> anchors;
  for (const subjects::InstallerRun& run : declaration.installs) {
    std::ptrdiff_t at = 0;
    for (const subjects::Wanted& each : run.requirements)
      anchors.insert(anchors.begin() + at++, &each);
  }
  move_to_front(anchors,
                [&](const subjects::Wanted* each) { return each->place == wanted.beside; });
  constexpr std::size_t kMostAnchors = 20;
  anchors.resize(std::min(anchors.size(), kMostAnchors));
  for (const subjects::Wanted* each : anchors) {
    const std::vector<WrittenPin> pins = written_requirements(each->name, declaration, project);
    const WrittenPin* pin =
        find_first(pins, [&](const WrittenPin& own) { return own.place() == each->place; });
    if (pin == nullptr) continue;
    refuse_hashed_file(*pin->whole.file, project, edits);
    return add_beside(*pin, wanted, project, edits);
  }
  edits.refuse(fmt::format("{} has no place for a pin of {}",
                           project.sources.shown(declaration.path), wanted.name));
}

bool edit_python(const LibraryVersion& to, const subjects::Declaration& declaration,
                 const subjects::Project& project, Edits& edits) {
  const SourceFiles files = files_of(declaration, project);
  const std::string minor =
      fmt::format(R"({}\.{})", declaration.python.parts.at(0), declaration.python.parts.at(1));
  const std::string version = "(" + minor + R"((?:\.\d+)?)(?:$|[\s"'@-]))";
  std::vector<subjects::SourceSpan> found =
      find_in_code(files, RE2(R"((?m)(?:\bpython(?:==?|:)|--python[= ]))" + version));
  const std::string own =
      subjects::resolve_path(subjects::folder_of(declaration.path), ".python-version");
  if (const subjects::SourceFile* file = found.empty() ? text_file(own, project) : nullptr)
    found = find_in_code({file}, RE2("(?m)^" + version));
  const auto replace_each = [&](const std::vector<subjects::SourceSpan>& spans,
                                const std::string& text) {
    for (const subjects::SourceSpan& span : spans) {
      edits.name(span);
      edits.replace(span, text);
    }
  };
  replace_each(found, to.str());
  // A digest would outrank the tag.
  replace_each(find_in_code(files, RE2(R"(\bpython:)" + minor + R"([\w.-]*(@sha256:\w+))")), "");
  // Commands and folders such as python3.8 go with the old one.
  replace_each(find_in_code(files, RE2(R"(\b(?:python|pip)()" + minor + R"()\b)")), to.str());
  return !find_in_code(files, RE2(R"(\b(python:))" + minor + R"(\b)")).empty();
}

void refuse_hashed_file(const subjects::SourceFile& file, const subjects::Project& project,
                        Edits& edits) {
  static const RE2 kHash(R"(\s(--hash)[=\s])");
  if (find_in_code({&file}, kHash).empty()) return;
  const subjects::SourceFile* source =
      text_file(file.path.substr(0, file.path.rfind('.')) + ".in", project);
  edits.refuse(fmt::format(
      "{} holds the hashes of the old wheels: make the change in {}, and compile it again, as "
      "with pip-compile --generate-hashes",
      file.shown, source != nullptr ? source->shown : "the file that it is made from"));
}

bool can_be_edited(const subjects::Declaration& declaration, const subjects::Project& project) {
  Edits edits;
  for (const subjects::SourceFile* file : files_of(declaration, project))
    refuse_hashed_file(*file, project, edits);
  return edits.refusal().empty();
}

}  // namespace kernfit::remedy
