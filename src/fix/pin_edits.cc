#include "fix/pin_edits.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"
#include "project/pip.h"
#include "project/versions.h"

namespace kernfit {
namespace {

// The name with its extras.
Traced head_of(const Pin& pin) {
  const std::optional<SourceSpan> extras = pin.extras.span();
  return extras ? Traced(SourceSpan{extras->file, extras->begin, extras->end + 1})
                : pin.written_name;
}

void set_version(const Pin& pin, const std::string& version, const std::string& local,
                 Edits& edits) {
  const std::string whole = version + (local.empty() ? "" : "+" + local);
  const bool is_conda = pin.installer == Installer::kConda;
  const std::string sign = is_conda ? "=" : "==";
  if (pin.specifier.empty()) return edits.insert_after(head_of(pin), sign + whole);
  const bool is_plain = pin.specifier.str().find_first_of("<>~^,*|!") == std::string::npos;
  const Traced old = pin.specifier.sub(pin.specifier.str().find_first_not_of("= "));
  if (!is_plain) return edits.replace(pin.specifier, (pin.is_poetry ? "" : sign) + whole);
  if (old.span() || !contains(old.str(), "+") || local.empty()) return edits.replace(old, whole);
  edits.replace(old.before("+"), version);
  edits.replace(old.after("+"), local);
}

// Build strings hold hashes that only the solver knows.
void drop_build_string(const Pin& pin, Edits& edits) {
  if (const std::optional<SourceSpan> build = pin.build.span())
    edits.replace(SourceSpan{build->file, build->begin - 1, build->end}, "");
}

bool edit_conda_pins(const Resolved& present, const Build& build, const Declaration& declaration,
                     Edits& edits) {
  const Pin& first = *present.pins.front();
  for (const Pin* pin : present.pins) {
    const std::string version =
        pin->name == build.package ? build.version : build.companion(pin->name);
    if (pin->installer != Installer::kConda) continue;
    if (!version.empty() && (pin->name == build.package || !pin->admitted.empty()))
      set_version(*pin, version, "", edits);
    drop_build_string(*pin, edits);
  }
  std::string name =
      is_older(release_of(build.version), {{1, 13}}) ? "cudatoolkit" : "pytorch-cuda";
  if (build.channel == "conda-forge" && build.cuda->major >= 12) name = "cuda-version";
  const Pin* toolkit = find_first(
      declaration.pins, [&](const Pin& pin) { return pin.step == first.step && is_cuda_pin(pin); });
  if (toolkit == nullptr) return false;
  edits.replace(toolkit->written_name, name);
  set_version(*toolkit, build.cuda->str(), "", edits);
  drop_build_string(*toolkit, edits);
  // The toolkits after 11.0 are not all in the default channel.
  const bool lacks_channel = std::ranges::none_of(first.indexes, [&](const Traced& each) {
    return each == "nvidia" || (each == "conda-forge" && name != "pytorch-cuda");
  });
  if (!lacks_channel || *build.cuda <= ToolkitVersion{11, 0} || build.channel != "pytorch")
    return true;
  const Traced& channel =
      *find_first(first.indexes, [](const Traced& each) { return each == "pytorch"; });
  const std::optional<SourceSpan> span = channel.span();
  if (!span) return false;
  const std::string_view before = SourceSpan{span->file, 0, span->begin}.text();
  const std::string_view lead = before.substr(before.rfind('\n') + 1);
  if (trim(lead) == "-")
    edits.insert_after(channel, fmt::format("{}{}nvidia", span->file->line_end, lead));
  if (trim(lead) != "-")
    edits.insert_after(channel, contains(lead, "[") ? ", nvidia" : " -c nvidia");
  return true;
}

bool edit_address(const Pin& pin, const Build& build, Edits& edits) {
  const std::string& address = pin.url.str();
  const std::size_t tag = address.find("-cp");
  const std::size_t folder = address.rfind('/', address.rfind('/') - 1);
  if (build.file.empty() || tag == std::string::npos || folder == std::string::npos) return false;
  const std::string python = address.substr(tag + 1, address.find('-', tag + 1) - tag - 1);
  if (!build.has_wheel_for(release_of(python.substr(2, 1) + "." + python.substr(3)))) return false;
  std::string file =
      replace_all(replace_all(build.file, "{python}", python), "cp37-cp37-", "cp37-cp37m-");
  edits.replace(pin.url.sub(folder + 1), replace_all(file, "+", "%2B"));
  return true;
}

bool add_index(const Pin& pin, const Resolved& present, const Build& build,
               const std::string& address, Edits& edits) {
  if (pin.index_slot == IndexSlot::kOption) {
    edits.insert_after(pin.slot, " --extra-index-url " + address);
  } else if (pin.index_slot == IndexSlot::kLine || pin.index_slot == IndexSlot::kYamlItem) {
    edits.insert_line_before(pin.written_name, "--extra-index-url " + address);
  } else if (const auto span = pin.written_name.span();
             span && pin.index_slot == IndexSlot::kUvTable) {
    std::string tables = fmt::format(
        "\n[[tool.uv.index]]\nname = \"pytorch\"\nurl = \"{}\"\nexplicit = "
        "true\n\n[tool.uv.sources]\n",
        address);
    for (const Pin* each : present.pins) {
      if (!contains(tables, "\n" + each->name + " =") && each->sibling.empty())
        tables += each->name + " = { index = \"pytorch\" }\n";
    }
    const std::string& text = span->file->text;
    edits.replace(
        SourceSpan{span->file, text.size(), text.size()},
        replace_all((text.ends_with('\n') ? "" : "\n") + tables, "\n", span->file->line_end));
  } else {
    return false;
  }
  return !build.variant.empty();
}

// Sets `local` to the local version that the pins must then name.
bool edit_index(const Pin& pin, const Resolved& present, const Build& build,
                const Knowledge& knowledge, std::string& local, Edits& edits) {
  const Traced* own =
      find_first(pin.indexes, [](const Traced& index) { return is_makers_index(index.str()); });
  const bool had_local = contains(pin.admitted, "+");
  if (own == nullptr && build.is_default) return true;
  if (build.variant.empty()) return false;
  local = build.is_plain ? "" : build.variant;
  if (own != nullptr) {
    const std::string old = variant_of_index(own->str());
    edits.replace(
        pin.selector.empty() ? own->sub(own->str().rfind("/" + old) + 1, old.size()) : pin.selector,
        build.variant);
    if (!had_local && !pin.has_default_index) local.clear();
    return true;
  }
  const bool is_linked = std::ranges::any_of(
      pin.indexes, [](const Traced& index) { return contains(index.str(), "torch_stable"); });
  if (is_linked && !build.is_plain && is_older(release_of(build.version), {{2, 4}})) return true;
  const std::string address = replace_all(knowledge.catalogue().indexes.at(build.package).address,
                                          "{variant}", build.variant);
  return !build.is_plain && add_index(pin, present, build, address, edits);
}

void set_extra(const Pin& pin, const std::string& extra, Edits& edits) {
  if (pin.extras.empty()) edits.insert_after(pin.written_name, "[" + extra + "]");
  for (const Traced& each : pin.extras.split(", ")) {
    if (contains(each.str(), "cuda") || each == "cpu") edits.replace(each, extra);
  }
}

// A package that only the lock file names has to be named in the manifest.
bool add_dependency(const Pin& pin, const Build& build, Edits& edits) {
  if (pin.sibling.empty() || (!build.is_default && build.extra.empty())) return false;
  const std::optional<SourceSpan> span = pin.sibling.sub(0, 1).span();
  if (!span) return false;
  const std::string& text = span->file->text;
  const std::string item = fmt::format("\"{}=={}\",", build.package, build.version);
  const bool starts_line = text[text.find_last_not_of(" \t", span->begin - 2)] == '\n';
  if (starts_line) edits.insert_line_before(pin.sibling, item);
  if (!starts_line)
    edits.replace(SourceSpan{span->file, span->begin - 1, span->begin - 1}, item + " ");
  return true;
}

bool is_only_locked(const Pin* pin) {
  const std::optional<SourceSpan> name = pin->written_name.span();
  return name && name->file->path.ends_with(".lock");
}

bool edit_pip_pin(const Pin& pin, const Resolved& present, const Build& build,
                  const std::string& local, Edits& edits) {
  const bool is_own = pin.name == present.name;
  if (!pin.url.empty()) return is_own && edit_address(pin, build, edits);
  const std::string version =
      is_own || pin.name.starts_with("jax-") ? build.version : build.companion(pin.name);
  if (is_own && pin.name != build.package) edits.replace(pin.written_name, build.package);
  if (!build.extra.empty() && (pin.name == "jax" || (contains(pin.extras.str(), "cuda") && is_own)))
    set_extra(pin, build.extra, edits);
  if (pin.name.starts_with("jax-")) edits.replace(pin.written_name.sub(4, 6), build.extra);
  // torchaudio has had local versions only since 0.10.
  const bool has_local =
      pin.name != "jax" && !(pin.name == "torchaudio" && is_older(release_of(version), {{0, 10}}));
  const std::string own_local = has_local ? local : "";
  const bool is_first = &pin == present.pins.front() || is_own;
  const bool must_change = !admits(pin.admitted, version + "+" + build.variant) ||
                           (is_first && pin.step == present.pins.front()->step) ||
                           !exact_version(pin.admitted).empty();
  if (!version.empty() && must_change) set_version(pin, version, own_local, edits);
  return true;
}

// A whole line of a list goes. Elsewhere the version does.
void release_pin(const Pin& pin, Edits& edits) {
  const std::optional<SourceSpan> name = pin.written_name.span();
  if (!name) return;
  const std::string& text = name->file->text;
  const std::size_t begin = name->file->line_starts[name->file->line_of(name->begin)];
  const std::size_t end = offset_of(*name->file, name->end, 1, 0);
  const bool is_list = name->file->path.ends_with(".txt") || contains(name->file->path, ".y");
  const bool goes_on = trim(std::string_view(text).substr(begin, end - begin)).ends_with('\\');
  if (is_list && !goes_on) return edits.replace(SourceSpan{name->file, begin, end}, "");
  edits.replace(pin.specifier, "");
}

void edit_bystanders(const Resolved& present, const Build& build, const Declaration& declaration,
                     Edits& edits) {
  if (build.package != "torch") return;
  const bool is_same_release = release_of(present.build->version) == release_of(build.version);
  for (const Pin& pin : declaration.bystanders) {
    if (!pin.name.starts_with("torch")) {
      // torch pins these itself, to other versions now.
      if (pin.name != "triton" || !is_same_release) release_pin(pin, edits);
      continue;
    }
    // A lock file covers every extra.
    const std::string version = pin.name == "torch" ? build.version : build.companion(pin.name);
    const Traced local = pin.specifier.after("+");
    if (!present.pins.front()->lock_command.empty() && !is_same_release && !version.empty() &&
        !admits(pin.admitted, version))
      set_version(pin, version, local.str(), edits);
  }
}

}  // namespace

bool edit_pins(const Resolved& present, const Build& build, const Declaration& declaration,
               const Knowledge& knowledge, Edits& edits) {
  const auto* own =
      find_first(present.pins, [&](const Pin* pin) { return pin->name == present.name; });
  const Pin& main = own != nullptr ? **own : *present.pins.front();
  if (main.installer == Installer::kConda)
    return edit_conda_pins(present, build, declaration, edits);
  edit_bystanders(present, build, declaration, edits);
  if (is_only_locked(&main) && std::ranges::all_of(present.pins, is_only_locked))
    return add_dependency(main, build, edits);

  std::string local;
  const Pin& written = **find_first(present.pins, [&](const Pin* pin) {
    return !is_only_locked(pin) && (pin == &main || is_only_locked(&main));
  });
  if (build.package == "torch" && written.url.empty() &&
      !edit_index(written, present, build, knowledge, local, edits))
    return false;
  if (build.package == "jaxlib" && build.extra.empty()) {
    // The old builds are found only by their address, or among the links that are named already.
    if (own == nullptr || (main.url.empty() && main.indexes.empty())) return false;
    local = contains(build.full_version(), "+") ? build.variant : "";
  }
  return std::ranges::all_of(present.pins, [&](const Pin* pin) {
    return is_only_locked(pin) || edit_pip_pin(*pin, present, build, local, edits);
  });
}

}  // namespace kernfit
