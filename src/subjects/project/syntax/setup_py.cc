#include "subjects/project/syntax/setup_py.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/arch_lists.h"
#include "subjects/project/syntax/commands.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/python_values.h"

namespace kernfit::subjects {
namespace {

// The list of numbers that the flags are made from: codes = ['70'].
ArchList find_numbers(const std::vector<Statement>& statements, const std::string& users,
                      const Knowledge& knowledge) {
  static const RE2 kAssignment(R"(\s*(\w+)\s*=((?s:[^=].*)))");
  static const RE2 kNumbers(R"(\s*[\[(]((?:\s*["']?\d{1,2}\.?\d[af]?["']?\s*,?)+)\s*[\])]\s*)");
  static const RE2 kWord(R"((\w+))", RE2::Latin1);
  ArchList list;
  std::string variable;
  std::map<std::string, int> assignments;
  std::set<std::string> used;
  re2::StringPiece rest(users);
  for (std::string word; RE2::FindAndConsume(&rest, kWord, &word);) used.insert(word);
  for (const Statement& statement : statements) {
    std::string name;
    re2::StringPiece value;
    re2::StringPiece items;
    if (!RE2::FullMatch(statement.text.str(), kAssignment, &name, &value)) continue;
    assignments[name] += statement.is_conditional ? 2 : 1;
    if (!used.contains(name) || !RE2::FullMatch(value, kNumbers, &items)) continue;
    list = parse_arch_values(statement.text.sub(view_of(items)), ListSyntax::kNumbers, knowledge);
    variable = name;
  }
  if (variable.empty() || assignments[variable] > 1)
    list.computed = "setup.py works it out on the machine that builds";
  return list;
}

void read_torch_list(Reading& reading, const Statement& statement, const Statement& previous) {
  // `if "TORCH_CUDA_ARCH_LIST" not in os.environ:` only sets a default, so it casts no doubt.
  const bool is_default = contains(previous.text.str(), "TORCH_CUDA_ARCH_LIST");
  for (std::size_t i = 0; i + 1 < statement.strings.size(); ++i) {
    if (statement.strings[i] == "TORCH_CUDA_ARCH_LIST")
      add_arch_variable(reading, "TORCH_CUDA_ARCH_LIST", statement.strings[i + 1],
                        statement.is_conditional && !is_default);
  }
}

void add_ptx_of_templates(const std::string& templates, ArchList& numbers) {
  if (contains(templates, "code=compute_")) {
    for (ListItem& item : numbers.items) add_ptx(item.code.front().arch, item);
  }
  // -arch adds the PTX of the first architecture.
  if (!numbers.items.empty() && contains(templates, "-arch"))
    add_ptx(numbers.items.front().code.front().arch, numbers.items.front());
}

// The one file of requirements that it names, leaving aside those for other uses.
std::vector<Traced> find_list_file(const Reading& reading, const std::string& folder,
                                   const std::vector<Statement>& statements) {
  static const RE2 kListFile(R"([\w./-]*requirements\.txt)");
  std::map<std::string, Traced> paths;
  for (const Statement& statement : statements) {
    for (const Traced& text : statement.strings) {
      if (RE2::FullMatch(text.str(), kListFile)) paths[resolve_path(folder, text.str())] = text;
    }
  }
  if (paths.size() != 1 || !reading.sources.has_file(paths.begin()->first)) return {};
  return {paths.begin()->second};
}

// A GPU package that is named outside the list may belong to an extra, or be added to the list at
// run time. Returns whether any of those limits its version.
bool note_other_strings(Reading& reading, const std::vector<Statement>& statements,
                        const std::vector<Traced>& listed, bool is_computed) {
  std::set<std::string> known;
  for (const Traced& item : listed) known.insert(item.str());
  bool has_pin = false;
  for (const Statement& statement : statements) {
    if (!is_computed && !contains(statement.text.str(), "extra")) continue;
    for (const Traced& text : statement.strings) {
      if (!known.contains(text.str()) && note_optional_requirement(reading, text))
        has_pin = has_pin || text.str().find_first_of("<>=") != std::string::npos;
    }
  }
  return has_pin;
}

void collect_strings(const PythonValue& value, std::set<std::string>& strings) {
  for (const Traced& each : value.strings) strings.insert(each.str());
  for (const auto& [key, entry] : value.entries) collect_strings(entry, strings);
}

// A pin that reaches no argument of setup() may be added through another name for the list.
void note_stray_pins(const Reading& reading, const std::vector<Statement>& statements,
                     const PythonValue& arguments) {
  static const RE2 kPin(
      R"(([\w.-]+)(?:\[.*\])?\s*(?:[>!]\S+\s*,\s*)*(?:==|~=|<=?)\s*\d\S*\s*(?:[;,].*)?)");
  std::set<std::string> passed;
  collect_strings(arguments, passed);
  const auto is_passed = [&](const Traced& text) { return passed.contains(text.str()); };
  for (const Statement& statement : statements) {
    // A table that the lists pick from need not be used up.
    if (contains(statement.text.str(), "extra") ||
        std::ranges::any_of(statement.strings, is_passed))
      continue;
    for (const Traced& text : statement.strings) {
      if (std::string name; RE2::FullMatch(text.str(), kPin, &name) &&
                            reading.knowledge.catalogue().is_gpu_package(normalise_name(name)))
        reading.declaration.add_gap({"install_requires", text.place(),
                                     "setup.py may add this pin to the list, and is never run"});
    }
  }
}

// A key may carry a marker, as in "gpu:sys_platform=='linux'". With no name, it is no extra.
void add_chosen_extras(const Reading& reading, const PythonValue& extras,
                       const Selection& selection, PythonValue& list) {
  std::map<std::string, const PythonValue*> latest;
  for (const auto& [key, value] : extras.entries) latest[key] = &value;
  for (const auto& [key, value] : latest) {
    const std::string name = normalise_name(Traced(key).before(":").str());
    if ((name.empty() || selection.has_extra(name)) &&
        pythons_where(reading, Traced(key).after(":").str(), selection) != 0) {
      list.add(*value);
    } else {
      for (const Traced& text : value->strings) note_optional_requirement(reading, text);
    }
  }
}

}  // namespace

std::vector<Pin> read_setup_requirements(Reading& reading, const SourceFile& file,
                                         const Selection& selection) {
  static const RE2 kName(R"re(\bname\s*=\s*["']([\w.-]+)["'])re");
  const std::string folder = folder_of(file.path);
  const std::vector<Statement> statements = split_statements(file, reading.budget);
  Traced all;
  for (const Statement& statement : statements) (all += statement.text) += Traced("\n");
  if (std::string name; RE2::PartialMatch(all.str(), kName, &name))
    reading.declaration.own_packages.insert(normalise_name(name));
  const PythonValue arguments = find_setup_arguments(statements, reading.budget);
  const std::size_t key = to_lower(all.str()).find("install_requires");
  PythonValue list;
  if (key != std::string::npos) list.add(arguments.entry("install_requires"));
  const PythonValue extras = arguments.entry("extras_require");
  add_chosen_extras(reading, extras, selection, list);
  if (extras.is_open && contains(all.str(), "extras_require") &&
      (selection.has_all_extras || !selection.extras.empty()))
    reading.declaration.selector_place = file.shown;
  const auto is_missing = [&](const Traced& name) {
    return !reading.sources.has_file(resolve_path(folder, name.str()));
  };
  if (std::erase_if(list.files, is_missing) > 0) list.is_open = true;
  std::vector<Pin> pins;
  for (const Traced& item : list.strings) {
    if (auto pin = item.empty() ? std::nullopt : parse_requirement(item, reading))
      pins.push_back(std::move(*pin));
    check_pin_count(pins.size());
  }
  const bool has_pin = note_other_strings(reading, statements, list.strings, list.is_open);
  if (list.is_open && list.files.empty()) list.files = find_list_file(reading, folder, statements);
  if (!list.is_open) note_stray_pins(reading, statements, arguments);
  // Which of its lines are left is not known.
  if (list.is_filtered) list.files.clear();
  if (list.is_filtered || (list.is_open && (has_pin || list.files.empty()))) {
    const Location place =
        key == std::string::npos ? Location(file.shown) : all.sub(key, 1).place();
    reading.declaration.add_gap({"install_requires", place,
                                 "setup.py computes this list, and is never run",
                                 !has_pin && !list.is_filtered});
  }
  for (const Traced& name : list.files) {
    for (Pin& pin : read_listed_requirements(reading, folder, name)) pins.push_back(std::move(pin));
    check_pin_count(pins.size());
  }
  return pins;
}

void read_launcher(Reading& reading, const SourceFile& file) {
  static const RE2 kAssignment(R"(^\s*(\w+)\s*=\s*(?:["']|os\.(?:environ\.get|getenv)\())");
  const Inclusion inclusion(reading, file, file.shown);
  Shell shell;
  shell.variables.others_are_unknown = true;
  for (const Statement& statement : split_statements(file, reading.budget)) {
    if (statement.strings.empty() || statement.is_conditional) continue;
    const Traced& last = statement.strings.back();
    if (std::string name; RE2::PartialMatch(statement.text.str(), kAssignment, &name))
      shell.variables.values[name] = last;
    if (!last.str().starts_with("pip install ")) continue;
    Traced command;
    for (std::size_t at = 0; at < last.size(); ++at) {
      if (last[at] == '{') command += Traced("$");
      command.append(last, at);
    }
    run_script(reading, shell, command);
  }
}

void read_setup_flags(Reading& reading, const SourceFile& file) {
  const std::vector<Statement> statements = split_statements(file, reading.budget);
  ArchList flags;
  // The statements that make flags from a variable, and the loops around them.
  std::string templates;
  bool is_conditional = false;
  const Statement* previous = &statements.front();
  for (const Statement& statement : statements) {
    ArchList own = parse_nvcc_flags(statement.text);
    if (!own.items.empty()) reading.budget.charge_bytes(own.bytes());
    const bool is_sure = !statement.is_conditional && !contains(statement.text.str(), " if ") &&
                         own.computed.empty() && contains(statement.text.str(), "Extension(");
    for (ListItem& item : own.items) item.is_sure = is_sure;
    if (flags.place.empty()) flags.place = own.place;
    flags.items.insert(flags.items.end(), own.items.begin(), own.items.end());
    flags.is_native = flags.is_native || own.is_native;
    is_conditional = is_conditional || (statement.is_conditional && !own.items.empty());
    if (!own.computed.empty())
      templates += previous->text.after("for ").str() + statement.text.str();
    read_torch_list(reading, statement, *previous);
    previous = &statement;
  }
  if (!templates.empty()) {
    ArchList numbers = find_numbers(statements, templates, reading.knowledge);
    add_ptx_of_templates(templates, numbers);
    if (numbers.place.empty()) numbers.place = flags.place;
    if (flags.items.empty()) flags = numbers;
    if (flags.syntax == ListSyntax::kNvcc)
      flags.computed = "setup.py works it out on the machine that builds";
  }
  flags.extends_torch = contains(file.text, "CUDAExtension");
  // Explicit flags make PyTorch ignore TORCH_CUDA_ARCH_LIST.
  if (!flags.items.empty()) reading.declaration.lists.clear();
  add_list(reading, std::move(flags), is_conditional);
}

}  // namespace kernfit::subjects
