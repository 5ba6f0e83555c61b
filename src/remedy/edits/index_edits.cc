#include "remedy/edits/index_edits.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::remedy {
namespace {

// The build script or manifest that takes this file's lines for requirements, or null.
const subjects::SourceFile* packager_of(const subjects::SourceFile& file,
                                        const subjects::Project& project) {
  static const RE2 kFileName(R"(([^\s"'=]*\.(?:txt|in))\b)");
  const std::string_view name = file_name(file.path);
  const auto is_it = [&](const subjects::SourceSpan& span) {
    const std::string_view written = file_name(span.text());
    return written == name || contains(written, "{") || written.starts_with('.') ||
           written.starts_with('%');
  };
  for (std::string folder = subjects::folder_of(file.path);; folder = subjects::folder_of(folder)) {
    for (const char* each : {"setup.py", "setup.cfg", "pyproject.toml"}) {
      const subjects::SourceFile* packager =
          text_file(subjects::resolve_path(folder, each), project);
      if (packager != nullptr && std::ranges::any_of(find_in_code({packager}, kFileName), is_it))
        return packager;
    }
    if (folder.empty() || folder == subjects::folder_of(folder)) return nullptr;
  }
}

Texts packages_of(const subjects::Resolved& present) {
  Texts names = {present.name};
  for (const subjects::Pin* pin : present.pins) {
    if (std::ranges::count(names, pin->name) == 0) names.push_back(pin->name);
  }
  return names;
}

// Another index would offer all of its packages: uv takes them first, and pip may take them for
// private ones of the same name. A later --index-url would cancel it, too. A package's own page
// there, as a list of links, has none of these faults.
std::vector<Texts> options_for(const PinChange& change, const std::string& address) {
  std::vector<Texts> options;
  for (const std::string& name : packages_of(change.present))
    options.push_back({"--find-links", fmt::format("{}/{}/", address, name)});
  return options;
}

void add_uv_tables(const subjects::SourceFile& file, const subjects::Resolved& present,
                   const std::string& address, Edits& edits) {
  static const RE2 kSources(R"((?m)^\[tool\.uv\.sources\][^\n]*(\n))");
  const std::string name =
      contains(file.text, "\"pytorch\"") ? "pytorch-" + std::string(file_name(address)) : "pytorch";
  std::string sources;
  for (const subjects::Pin* each : present.pins) {
    if (!contains("\n" + sources, "\n" + each->name + " =") && each->sibling.empty())
      sources += fmt::format("{} = {{ index = \"{}\" }}\n", each->name, name);
  }
  const auto insert = [&](std::size_t at, const std::string& text) {
    edits.replace(subjects::SourceSpan{&file, at, at}, replace_all(text, "\n", file.line_end));
  };
  std::string tables =
      fmt::format("{}\n[[tool.uv.index]]\nname = \"{}\"\nurl = \"{}\"\nexplicit = true\n",
                  file.text.ends_with('\n') ? "" : "\n", name, address);
  if (const auto found = find_in_code({&file}, kSources); !found.empty()) {
    insert(found.front().end, sources);
  } else {
    tables += "\n[tool.uv.sources]\n" + sources;
  }
  insert(file.text.size(), tables);
}

bool add_index(const subjects::Pin& pin, const PinChange& change, const std::string& address,
               Edits& edits) {
  const std::optional<subjects::SourceSpan> name = pin.written_name.span();
  if (!name || pin.index_slot == subjects::IndexSlot::kNone) return false;
  if (pin.index_slot == subjects::IndexSlot::kUvTable) {
    add_uv_tables(*name->file, change.present, address, edits);
    return true;
  }
  if (const subjects::SourceFile* packager = pin.index_slot == subjects::IndexSlot::kLine
                                                 ? packager_of(*name->file, change.project)
                                                 : nullptr)
    edits.refuse(fmt::format("{} reads {}, and a line that names an index would break it",
                             packager->shown, name->file->shown));
  for (const Texts& option : options_for(change, address)) {
    if (pin.index_slot == subjects::IndexSlot::kOption) {
      edits.insert_words_after(pin.slot, option);
    } else if (pin.index_slot == subjects::IndexSlot::kYamlItem) {
      edits.insert_item_before(pin.written_name, join(option, " "));
    } else {
      edits.insert_line_before(pin.written_name, join(option, " "));
    }
  }
  return true;
}

void move_indexes(const subjects::Pin& pin, const std::string& old, const std::string& variant,
                  Edits& edits) {
  if (!pin.selector.empty()) {
    edits.name(pin.selector);
    return edits.replace(pin.selector, variant);
  }
  for (const subjects::Traced& index : pin.indexes) {
    if (subjects::variant_of_index(index.str()) != old) continue;
    const subjects::Traced folder = index.sub(index.str().rfind("/" + old) + 1, old.size());
    edits.name(folder);
    edits.replace(folder, variant);
  }
}

}  // namespace

bool edit_index(const subjects::Pin& pin, const PinChange& change, const Knowledge& knowledge,
                std::string& local, Edits& edits) {
  const Build& build = change.build;
  const subjects::Traced* own = find_first(pin.indexes, [](const subjects::Traced& index) {
    return subjects::is_makers_index(index.str());
  });
  const bool had_local = contains(pin.admitted, "+");
  if (own == nullptr && build.is_default) return true;
  if (build.variant.empty()) return false;
  local = build.is_plain ? "" : build.variant;
  if (own != nullptr) {
    move_indexes(pin, subjects::variant_of_index(own->str()), build.variant, edits);
    if (!had_local && !pin.has_default_index) local.clear();
    return true;
  }
  const bool is_linked = std::ranges::any_of(pin.indexes, [](const subjects::Traced& index) {
    return contains(index.str(), "torch_stable");
  });
  if (is_linked && !build.is_plain && is_older(release_of(build.version), {{2, 4}})) return true;
  const std::string address = replace_all(knowledge.catalogue().indexes.at(build.package).address,
                                          "{variant}", build.variant);
  return !build.is_plain && add_index(pin, change, address, edits);
}

}  // namespace kernfit::remedy
