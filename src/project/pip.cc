#include "project/pip.h"

#include <re2/re2.h>

#include <set>
#include <utility>

#include "model/text.h"
#include "project/manifests.h"
#include "project/versions.h"

namespace kernfit {
namespace {

std::string_view view_of(const re2::StringPiece& piece) {
  return {piece.data(), piece.size()};
}

// What a wheel's file name says.
void read_wheel_name(Pin& pin) {
  const std::string address = replace_all(replace_all(pin.url.str(), "%2B", "+"), "%2b", "+");
  const std::vector<std::string_view> fields = split(file_name(address), '-');
  if (!contains(address, ".whl") || fields.size() < 3) return;
  pin.name = normalise_name(fields[0]);
  pin.admitted = "==" + std::string(fields[1]);
}

bool takes_value(const std::string& option) {
  static const RE2 kOptions(
      "-[rcefitpC]|--(requirements?|constraints?|editable|find-links|(extra-)?index-url|index|"
      "default-index|"
      "torch-backend|target|prefix|root|src|python|platform|python-version|trusted-host|cache-dir|"
      "(default-)?timeout|retries|proxy|(global|install|build)-option|config-settings?|no-binary|"
      "only-binary|"
      "upgrade-strategy|index-strategy|progress-bar|use-feature|use-deprecated|root-user-action|"
      "link-mode|"
      "extra|group|prerelease|hash|log|override)");
  return RE2::FullMatch(option, kOptions);
}

// Without comments, and with continuation lines joined.
std::vector<Traced> logical_lines(const SourceFile& file) {
  std::vector<Traced> lines(1);
  for (const std::string_view whole : split(file.text, '\n')) {
    spend(kStepsPerItem + whole.size() * kStepsPerByte);
    std::size_t end = 0;
    while (end < whole.size() &&
           (whole[end] != '#' || (end > 0 && !trim(whole.substr(end - 1, 1)).empty())))
      ++end;
    std::string_view line = trim(whole.substr(0, end));
    const bool goes_on = line.ends_with('\\');
    line.remove_suffix(goes_on ? 1 : 0);
    const std::size_t begin = line.empty() ? 0 : line.data() - file.text.data();
    lines.back() += Traced(SourceSpan{&file, begin, begin + line.size()});
    if (!goes_on) lines.emplace_back();
  }
  return lines;
}

}  // namespace

std::optional<Pin> parse_requirement(const Traced& text, const Reading& reading) {
  static const RE2 kRequirement(
      R"(\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?:@\s*(\S+?)|\(?\s*((?:(?:[<>!~=]=|===|[<>])\s*[\w\x01][\w.*+!\x01-]*\s*,?\s*)*?)\s*\)?)\s*(?:;(.*))?)",
      RE2::Latin1);
  spend(6 * kStepsPerItem + text.size() * kStepsPerMatchedByte);
  Pin pin;
  re2::StringPiece name, extras, url, specifier, marker;  // NOLINT(readability-isolate-declaration)
  if (RE2::FullMatch(text.str(), kRequirement, &name, &extras, &url, &specifier, &marker)) {
    pin.written_name = text.sub(view_of(name));
    pin.name = normalise_name(view_of(name));
    pin.extras = text.sub(view_of(extras));
    pin.specifier = text.sub(view_of(specifier)).trimmed();
    pin.admitted = pin.specifier.str();
    pin.url = text.sub(view_of(url));
  } else if (contains(text.str(), "/") || contains(text.str(), ".whl")) {
    pin.written_name = pin.url = text.before(";").trimmed();
    pin.name = normalise_name(text.after("egg=").before("&").str());
    marker = text.str().c_str() + std::min(text.str().find(';'), text.size() - 1) + 1;
  } else {
    throw SyntaxError(text.place(), "\"" + text.shown() + "\" is not a requirement");
  }
  read_wheel_name(pin);
  static const RE2 kNeedOfFramework(
      R"(triton|nvidia-(cu[a-z-]+|nccl|nv(tx|jitlink|shmem))(-cu\d+)?)");
  if (!pin.specifier.empty() && RE2::FullMatch(pin.name, kNeedOfFramework)) {
    reading.declaration.bystanders.push_back(pin);
    reading.declaration.check_counts();
  }
  if (!reading.knowledge.catalogue().is_gpu_package(pin.name)) return std::nullopt;
  spend(kStepsPerRecord);
  if (trim(view_of(marker)).empty()) return pin;
  const std::optional<bool> applies =
      marker_holds(view_of(marker), reading.options.platform, reading.python());
  if (!applies)
    throw SyntaxError(text.place(), "the marker of \"" + text.shown() + "\" cannot be parsed");
  return *applies ? std::optional(pin) : std::nullopt;
}

std::string variant_of_index(const std::string& address) {
  static const RE2 kFolder(R"(/(cu(?:da)?\d+|cu\x01|cpu|rocm[\d.]+|xpu)(?:/|$))");
  spend(kStepsPerItem + address.size() * kStepsPerByte);
  std::string variant;
  RE2::PartialMatch(address, kFolder, &variant);
  return variant;
}

void PipInstall::add_index(const Traced& address, bool replaces_default) {
  common_.indexes.push_back(address);
  if (replaces_default && is_makers_index(address.str())) common_.has_default_index = false;
}

void PipInstall::add_option(const std::string& name, const Traced& value, const Locate& locate) {
  const bool is_uv = common_.installer == Installer::kUv;
  const bool is_constraint = name == "-c" || name.starts_with("--constraint");
  if (name == "-r" || name.starts_with("--requirement") || is_constraint) {
    const std::optional<std::string> path = locate(value.str());
    const SourceFile* file = path ? reading_.sources.open(*path) : nullptr;
    if (file == nullptr) {
      reading_.declaration.add_problem(
          {value.place(), value.shown() + " is not a file of the project", !is_constraint});
    } else if (file->path.ends_with(".toml")) {
      folders_.emplace_back(folder_of(file->path), Texts());
    } else {
      const bool was_constraint =
          std::exchange(common_.is_constraint, common_.is_constraint || is_constraint);
      add_file(*file, value.place());
      common_.is_constraint = was_constraint;
    }
  } else if (name == "-i" || name == "--index-url" || name == "--default-index") {
    add_index(value, true);
  } else if (name == "--extra-index-url" || name == "--index") {
    add_index(value, is_uv);  // uv takes a package from the first index that has it
  } else if (name == "-f" || name == "--find-links") {
    add_index(value, false);
  } else if (name == "--torch-backend") {
    add_index(Traced("/") += value, true);
  } else if (name == "-e" || name == "--editable") {
    add_requirement(value, locate);
  }
  common_.upgrades =
      common_.upgrades || name == "-U" || name == "--upgrade" || name == "--force-reinstall";
}

void PipInstall::add_requirement(const Traced& text, const Locate& locate) {
  const std::string& word = text.str();
  const std::string first = text.before("@").before(";").str();
  const bool is_folder = (word.starts_with('.') || contains(first, "/")) &&
                         !contains(word, "://") && !contains(word, ".whl");
  if (is_folder) {
    Texts extras;
    for (const Traced& extra : text.after("[").split(",] ")) extras.push_back(extra.str());
    if (const auto folder = locate(text.before("[").str())) folders_.emplace_back(*folder, extras);
  } else if (text[0] == Traced::kUnknown) {
    reading_.declaration.add_problem(
        {text.place(), "what is installed here is computed during the build", false});
  } else if (std::optional<Pin> pin = text.is_known() || contains(word, "=")
                                          ? parse_requirement(text, reading_)
                                          : std::nullopt) {
    pin->is_constraint = common_.is_constraint;
    pin->index_slot = common_.index_slot;
    pins_.push_back(std::move(*pin));
  }
}

void PipInstall::add_arguments(std::span<const Traced> words, const Locate& locate) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Traced& word = words[i];
    if (word[0] != '-') {
      if (!word.empty()) add_requirement(word, locate);
    } else if (takes_value(word.str()) && i + 1 < words.size()) {
      add_option(word.str(), words[++i], locate);
    } else if (word[1] == '-') {
      add_option(word.before("=").str(), word.after("="), locate);
    } else if (contains(word.str(), "U") && word.size() < 5) {
      add_option("-U", {}, locate);
    } else if (word.str().ends_with('r') && word.size() < 5 && i + 1 < words.size()) {
      add_option("-r", words[++i], locate);
    } else {
      add_option(word.sub(0, 2).str(), word.sub(2), locate);
    }
  }
}

void PipInstall::add_line(const Traced& line, const std::string& folder, IndexSlot slot) {
  if (line.empty()) return;
  const Locate locate = [&](const std::string& name) {
    return std::optional(resolve_path(folder, name));
  };
  const IndexSlot outer = std::exchange(common_.index_slot, slot);
  if (line[0] == '-') {
    add_arguments(line.split(" \t"), locate);
  } else {
    const Traced requirement = line.before(" --").trimmed();
    add_requirement(requirement, locate);
    // pip ignores such options, but they tell which build the author meant.
    if (requirement.size() < line.size())
      add_arguments(line.sub(requirement.size()).split(" \t"), locate);
  }
  common_.index_slot = outer;
}

void PipInstall::add_file(const SourceFile& file, const std::string& place) {
  const Inclusion inclusion(reading_, file, place);
  const std::string folder = folder_of(file.path);
  for (const Traced& line : logical_lines(file)) {
    // One bad line does not hide a failure on another.
    try {
      add_line(line.trimmed(), folder, IndexSlot::kLine);
    } catch (const SyntaxError& error) {
      reading_.declaration.add_problem({error.place(), error.what()});
    }
  }
}

void PipInstall::finish() {
  for (const auto& [folder, extras] : folders_) {
    for (Pin& pin : read_dependencies(reading_, folder, extras, common_.installer))
      pins_.push_back(std::move(pin));
  }
  const int step = ++reading_.declaration.steps;
  for (Pin& pin : pins_) {
    if (pin.indexes.empty()) pin.has_default_index = common_.has_default_index;
    pin.indexes.insert(pin.indexes.end(), common_.indexes.begin(), common_.indexes.end());
    pin.installer = common_.installer;
    pin.slot = common_.slot;
    pin.step = step;
    pin.upgrades = common_.upgrades;
    pin.is_conditional = common_.is_conditional;
    reading_.declaration.pins.push_back(std::move(pin));
    reading_.declaration.check_counts();
  }
}

}  // namespace kernfit
