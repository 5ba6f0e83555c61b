#include "subjects/project/syntax/setup_py.h"

#include <re2/re2.h>

#include <cstring>
#include <set>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/arch_lists.h"
#include "subjects/project/syntax/commands.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::subjects {
namespace {

struct Statement {
  Traced text;  // without comments
  std::vector<Traced> strings;
  bool is_conditional = false;
};

// Reads the string at `at`, and gives the position of its last quote.
std::size_t read_string(const Traced& source, std::size_t at, Statement& statement) {
  const std::size_t quotes = source[at + 1] == source[at] && source[at + 2] == source[at] ? 3 : 1;
  const std::string closer(quotes, source[at]);
  std::size_t end = at + quotes;
  while (end < source.size() && source.str().compare(end, quotes, closer) != 0) {
    if (quotes == 1 && source[end] == '\n') break;
    end += source[end] == '\\' ? 2 : 1;
  }
  if (source[end] != source[at])
    throw SyntaxError(source.sub(at, 1).place(), "a string is not closed");
  // Long strings are documentation.
  if (quotes == 1) {
    statement.strings.push_back(source.sub(at + 1, end - at - 1));
    statement.text += source.sub(at, end - at + 1);
  }
  return end + quotes - 1;
}

std::vector<Statement> split_statements(const SourceFile& file, Budget& budget) {
  // A block for CUDA as a whole is taken to run.
  static const RE2 kConditional(R"(\s*(if|elif|else|try|except|for|while)\b.*:\s*)");
  static const RE2 kTaken(R"(\s*if .*(__main__|is_available|CUDA_HOME|FORCE_CUDA|WITH_CUDA).*)");
  budget.charge_text(file.text);
  const Traced source(file);
  std::vector<Statement> statements(1);
  std::vector<std::size_t> conditions;  // the indents of the blocks that are open
  int depth = 0;
  for (std::size_t at = 0; at <= source.size(); ++at) {
    Statement& statement = statements.back();
    if (source[at] == '#') at = std::min(source.str().find('\n', at), source.size());
    const char byte = source[at];
    depth += static_cast<int>(contains("([{", {&byte, 1})) -
             static_cast<int>(contains(")]}", {&byte, 1}));
    if (byte == '"' || byte == '\'') {
      at = read_string(source, at, statement);
    } else if (at < source.size() &&
               (byte != '\n' || depth > 0 || statement.text.str().ends_with('\\') ||
                statement.text.str().ends_with("\\\r"))) {
      statement.text.append(source, at);
    } else if (const std::size_t indent = statement.text.str().find_first_not_of(" \t\r");
               indent != std::string::npos) {
      while (!conditions.empty() && conditions.back() >= indent) conditions.pop_back();
      statement.is_conditional = !conditions.empty();
      const std::string line = replace_all(statement.text.str(), "\n", " ");
      if (RE2::FullMatch(line, kConditional) && !RE2::FullMatch(line, kTaken))
        conditions.push_back(indent);
      statements.emplace_back();
    } else {
      statement = {};
    }
  }
  return statements;
}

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

struct RequirementList {
  Traced text;  // a list of nothing but strings, if there is one
  Location place;
  bool is_computed = false;  // it may come to more than that
};

RequirementList find_requirement_list(const Traced& source) {
  static const std::string kStrings = R"((\[(?:"[^"]*"|'[^']*'|[\s,])*\]))";
  static const RE2 kKey(R"((?i)(\binstall_requires["']?\s*[=:]))");
  static const RE2 kValue(R"(\s*(?:)" + kStrings + R"(|(\w{1,200}))(\s*[,)}\n])?)");
  re2::StringPiece key;
  re2::StringPiece rest(source.str());
  if (!RE2::FindAndConsume(&rest, kKey, &key)) return {};
  RequirementList list{{}, source.sub(view_of(key)).place(), true};
  re2::StringPiece items;
  std::string variable;
  std::string ending;
  if (!RE2::Consume(&rest, kValue, &items, &variable, &ending)) return list;
  // The key may be a variable too, which is passed on as install_requires=install_requires.
  const std::string name =
      variable.empty() ? std::string(key.data(), std::strlen("install_requires")) : variable;
  std::size_t uses = 0;
  const RE2 use("\\b" + name + R"(\b\s*(?:[-+|]?=[^=]|\.|\[))");
  for (re2::StringPiece text(source.str()); RE2::FindAndConsume(&text, use);) ++uses;
  if (!variable.empty())
    RE2::PartialMatch(source.str(), RE2("\\b" + name + R"(\s*=\s*)" + kStrings + R"([ \t\r]*\n)"),
                      &items);
  const bool is_passed_on =
      RE2::PartialMatch(source.str(), RE2(R"(install_requires\s*=\s*install_requires\s*[,)])"));
  list.text = source.sub(view_of(items));
  list.is_computed = ending.empty() || items.empty() || uses > (is_passed_on ? 2 : 1);
  return list;
}

// The one file of requirements that it names, leaving aside those for other uses.
const SourceFile* find_list_file(Reading& reading, const SourceFile& file,
                                 const std::vector<Statement>& statements) {
  static const RE2 kListFile(R"([\w./-]*requirements\.txt)");
  std::set<std::string> paths;
  for (const Statement& statement : statements) {
    for (const Traced& text : statement.strings) {
      if (RE2::FullMatch(text.str(), kListFile))
        paths.insert(resolve_path(folder_of(file.path), text.str()));
    }
  }
  return paths.size() == 1 ? reading.open(*paths.begin()) : nullptr;
}

// A GPU package that is named outside install_requires may belong to an extra, or be added to the
// list at run time. Returns whether any of those limits its version.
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

}  // namespace

std::vector<Pin> read_setup_requirements(Reading& reading, const SourceFile& file) {
  static const RE2 kWhole(R"(^\w.*[\w\]*"']$)");
  const std::vector<Statement> statements = split_statements(file, reading.budget);
  Traced all;
  for (const Statement& statement : statements) (all += statement.text) += Traced("\n");
  static const RE2 kName(R"re(\bname\s*=\s*["']([\w.-]+)["'])re");
  if (std::string name; RE2::PartialMatch(all.str(), kName, &name))
    reading.declaration.own_packages.insert(normalise_name(name));
  RequirementList list = find_requirement_list(all);
  Statement items;
  for (std::size_t at = 0; at < list.text.size(); ++at) {
    if (list.text[at] == '"' || list.text[at] == '\'') at = read_string(list.text, at, items);
  }
  std::vector<Pin> pins;
  for (const Traced& item : items.strings) {
    const bool is_template = item.str().find_first_of("{%") != std::string::npos ||
                             !RE2::PartialMatch(item.str(), kWhole);
    list.is_computed = list.is_computed || is_template;
    if (auto pin = is_template ? std::nullopt : parse_requirement(item, reading))
      pins.push_back(std::move(*pin));
    check_pin_count(pins.size());
  }
  const bool has_pin = note_other_strings(reading, statements, items.strings, list.is_computed);
  if (!list.is_computed) return pins;
  const SourceFile* listed = find_list_file(reading, file, statements);
  if (has_pin || listed == nullptr)
    reading.declaration.add_gap({"install_requires", list.place,
                                 "setup.py computes this list, and is never run", !has_pin});
  if (listed != nullptr) {
    PipInstall install(reading, {});
    install.add_file(*listed, list.place);
    install.finish();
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
