// Nothing is run. The statements are followed in order, and each variable gets the strings that it
// surely holds. After
//
//   base = ["numpy"] + read("requirements.txt")
//   if flag: base.append("triton")
//
// `base` has one string and one file, and is open. What is not understood is open and empty.
#include "subjects/project/syntax/python_values.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::subjects {
namespace {

// The text with all that is inside quotes and brackets blanked, and with spaces for line ends.
std::string outer_level(const std::string& text) {
  std::string outer(text.size(), '#');
  int depth = 0;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (quote != 0 && byte == '\\') ++at;
    if (quote != 0 && byte != quote) continue;
    if (byte == '"' || byte == '\'') quote = quote == 0 ? byte : '\0';
    depth -= static_cast<int>(contains(")]}", {&byte, 1}));
    if (depth == 0) outer[at] = contains("\n\r\t\\", {&byte, 1}) ? ' ' : byte;
    depth += static_cast<int>(contains("([{", {&byte, 1}));
  }
  return outer;
}

std::vector<Traced> split_outer(const Traced& text, std::string_view separator) {
  const std::string outer = outer_level(text.str());
  std::vector<Traced> parts;
  for (std::size_t begin = 0; begin < outer.size();) {
    const std::size_t end = std::min(outer.find(separator, begin), outer.size());
    const std::string_view part = trim(std::string_view(outer).substr(begin, end - begin));
    if (!part.empty()) parts.push_back(text.sub(part.data() - outer.data(), part.size()));
    begin = end + separator.size();
  }
  return parts;
}

bool names_list_file(const Traced& text) {
  return text.str().ends_with(".txt") || text.str().ends_with(".in");
}

// Whether a test of a loop's item picks packages. Most only skip comments, options and addresses.
bool picks_packages(const std::string& test, const std::string& item) {
  static const RE2 kPart(R"re(["']([^"']*)["']|(\w+)(?:\.strip\(\))?( (?:not )?in\b)?)re",
                         RE2::Latin1);
  static const RE2 kName("^[A-Za-z]");
  static const RE2 kAddress("^(git|http|file)");
  bool has_item = false;
  bool has_names = false;
  re2::StringPiece rest(test);
  for (std::string text, word, is_in; RE2::FindAndConsume(&rest, kPart, &text, &word, &is_in);) {
    has_item = has_item || (!word.empty() && word == item);
    has_names = has_names || (word == item && !is_in.empty()) ||
                (RE2::PartialMatch(text, kName) && !RE2::PartialMatch(text, kAddress));
  }
  return has_item && has_names;
}

class SetupScript {
 public:
  explicit SetupScript(Budget& budget) : budget_(budget) {}

  PythonValue read(std::span<const Statement> statements) {
    run(statements);
    return setup_calls_ == 1 ? arguments_ : PythonValue::unknown();
  }

 private:
  using Scope = std::map<std::string, PythonValue>;
  struct Function {
    std::vector<Traced> parameters;
    std::span<const Statement> body;
  };

  // Gives what a function's body returns.
  PythonValue run(std::span<const Statement> statements) {
    static const RE2 kBlock(R"((?s)(def|class)\s+(\w+)\s*(?:\((.*)\))?[^()]*:.*)", RE2::Latin1);
    const auto indent = [](const Statement& each) {
      return each.text.str().find_first_not_of(" \t");
    };
    const bool was_conditional = is_conditional_;
    std::vector<PythonValue> returned;
    for (std::size_t i = 0; i < statements.size(); ++i) {
      const Traced line = statements[i].text.trimmed();
      budget_.charge_text(line);
      is_conditional_ = was_conditional || statements[i].is_conditional;
      std::string word;
      std::string name;
      if (re2::StringPiece parameters;
          RE2::FullMatch(line.str(), kBlock, &word, &name, &parameters)) {
        std::size_t end = i + 1;
        while (end < statements.size() && indent(statements[end]) > indent(statements[i])) ++end;
        budget_.charge(end - i);
        const bool is_sure = word == "def" && !is_conditional_;
        functions_[name] = {split_outer(line.sub(view_of(parameters)), ","),
                            statements.subspan(i + 1, is_sure ? end - i - 1 : 0)};
        i = end - 1;
      } else if (line.str().starts_with("return ")) {
        returned.push_back(evaluate(line.after(" ")));
      } else {
        follow(line);
      }
    }
    is_conditional_ = was_conditional;
    return returned.size() == 1 ? returned.front() : PythonValue::unknown();
  }

  void follow(const Traced& line) {
    static const RE2 kAssignment(R"((\w+)\s*(?:\[(#*)\]|:[^=]*)?\s*(\+?)=([^=].*))", RE2::Latin1);
    static const RE2 kAddition(R"((\w+)(?:\[(#*)\])?\.(append|extend|update)\((#*)\))");
    static const RE2 kWith(R"(with (.*) as (\w+)\s*:)", RE2::Latin1);
    static const RE2 kLoop(R"(for (\w+) in (.*):)", RE2::Latin1);
    const std::string outer = outer_level(line.str());
    const auto part = [&](re2::StringPiece piece) {
      return piece.empty() ? Traced() : line.sub(piece.data() - outer.data(), piece.size());
    };
    std::string name;
    std::string verb;
    re2::StringPiece key;
    re2::StringPiece value;
    if (outer.starts_with("if ") || outer.starts_with("elif "))
      is_filtering_ = is_filtering_ || picks_packages(line.str(), loop_item_);
    if (RE2::FullMatch(outer, kWith, &value, &name) ||
        RE2::FullMatch(outer, kLoop, &name, &value)) {
      scopes_.back()[name] = lines_of_file(part(value));
      loop_item_ = name;
      is_filtering_ = false;
    } else if (!outer.starts_with("else") && !outer.starts_with("try") &&
               (RE2::FullMatch(outer, kAssignment, &name, &key, &verb, &value) ||
                RE2::FullMatch(outer, kAddition, &name, &key, &verb, &value))) {
      assign(name, part(key), verb, evaluate(part(value)));
    } else {
      evaluate(line);
      forget_changed(line);
    }
  }

  void assign(const std::string& name, const Traced& key, const std::string& verb,
              PythonValue value) {
    // A loop over a file's lines mostly skips its comments.
    const bool is_line = verb == "append" && value.strings.empty() && !value.is_open;
    if (is_conditional_ && !is_line) value = PythonValue::unknown();
    value.is_filtered = value.is_filtered || (is_line && is_filtering_);
    if (verb.empty() && key.empty()) {
      scopes_.back()[name] = std::move(value);
      return;
    }
    PythonValue* target = variable(name);
    if (target == nullptr) return;
    if (key.empty()) return target->add(value);
    const PythonValue named = evaluate(key);
    if (!named.is_string) return target->add(PythonValue::unknown());
    PythonValue sum = verb.empty() ? PythonValue() : target->entry(named.strings.front().str());
    sum.add(value);
    budget_.charge_bytes(sum.bytes() + target->entries.size());
    target->entries.emplace_back(named.strings.front().str(), std::move(sum));
  }

  // For a statement that is not understood, such as `x.remove(y)` or `if z: x += y`.
  void forget_changed(const Traced& line) {
    static const RE2 kChange(
        R"((del +)?(\w+)(?:\[[^\]]*\])?\s*(\.(?:remove|pop|clear)\b|[-|]?=[^=]|\+=|\.(?:append|extend|insert|update|add)\b)?)",
        RE2::Latin1);
    const std::string outer = outer_level(line.str());
    re2::StringPiece rest(outer);
    for (std::string del, name, change;
         RE2::FindAndConsume(&rest, kChange, &del, &name, &change);) {
      PythonValue* value = variable(name);
      if (value == nullptr || (del.empty() && change.empty())) continue;
      const bool only_adds = change == "+=" || change == ".append" || change == ".extend";
      if (!only_adds) *value = {};
      value->add({.is_open = true, .is_filtered = is_filtering_});
    }
  }

  PythonValue* variable(const std::string& name) {
    for (Scope* scope : {&scopes_.back(), &scopes_.front()}) {
      if (scope->contains(name)) return &scope->at(name);
    }
    return nullptr;
  }

  PythonValue evaluate(const Traced& written) {
    const Nesting nesting(budget_);
    budget_.charge_text(written);
    PythonValue value = evaluate_trimmed(written.trimmed());
    budget_.charge_bytes(value.bytes());
    return value;
  }

  PythonValue evaluate_trimmed(const Traced& text) {
    static const RE2 kString(R"(([fru]?)["']#*["'])");
    static const RE2 kBracketed(R"(([\w.]*)([(\[{])#*[)\]}])");
    const std::string outer = outer_level(text.str());
    if (contains(outer, " if ") || contains(outer, " or ")) return PythonValue::unknown();
    if (contains(outer, "+")) return sum(split_outer(text, "+"));
    if (const PythonValue* value = variable(outer)) return *value;
    std::string name;
    std::string bracket;
    if (RE2::FullMatch(outer, kString, &name))
      return string(text.sub(name.size() + 1, text.size() - name.size() - 2), name == "f");
    if (!RE2::FullMatch(outer, kBracketed, &name, &bracket)) return lines_of_file(text);
    const Traced inner = text.sub(name.size() + 1, text.size() - name.size() - 2);
    if (name.empty()) return bracket == "{" ? dictionary(inner) : list(inner, bracket == "(");
    return bracket == "(" ? call(name, inner, text) : look_up(name, evaluate(inner));
  }

  PythonValue sum(const std::vector<Traced>& terms) {
    PythonValue total;
    Traced joined;
    std::size_t strings = 0;
    for (const Traced& term : terms) {
      const PythonValue value = evaluate(term);
      total.add(value);
      if (value.is_string) joined += value.strings.front();
      strings += value.is_string ? 1 : 0;
    }
    if (strings == 0) return total;
    return strings == terms.size() ? PythonValue{.strings = {joined}, .is_string = true}
                                   : PythonValue::unknown();
  }

  PythonValue string(const Traced& text, bool is_template) {
    Traced whole = is_template ? text.before("{") : text;
    for (Traced rest = text; is_template && contains(rest.str(), "{"); rest = rest.after("}")) {
      const PythonValue value = evaluate(rest.after("{").before("}"));
      budget_.charge_text(rest);
      if (!value.is_string) return PythonValue::unknown();
      (whole += value.strings.front()) += rest.after("}").before("{");
    }
    return {.strings = {whole}, .is_string = true};
  }

  PythonValue list(const Traced& inner, bool may_be_grouping) {
    const std::string outer = outer_level(inner.str());
    if (contains(outer, " for ")) return comprehension(inner);
    if (may_be_grouping && !contains(outer, ",") && !trim(outer).empty()) return evaluate(inner);
    PythonValue total;
    for (const Traced& item : split_outer(inner, ","))
      total.add(evaluate(item.sub(item[0] == '*' ? 1 : 0)));
    return total;
  }

  PythonValue comprehension(const Traced& inner) {
    const std::vector<Traced> parts = split_outer(inner, " for ");
    const std::vector<Traced> loop = split_outer(parts.empty() ? Traced() : parts.back(), " in ");
    if (parts.size() != 2 || loop.size() < 2) return PythonValue::unknown();
    const std::vector<Traced> filtered = split_outer(loop[1], " if ");
    PythonValue source = evaluate(filtered.empty() ? Traced() : filtered.front());
    const std::string& item = loop.front().str();
    source.is_filtered =
        source.is_filtered || picks_packages(parts.back().after(" if ").str(), item);
    if (source.strings.empty() && source.entries.empty()) return source;
    if (filtered.size() > 1 || !source.entries.empty()) return PythonValue::unknown();
    if (parts.front() == item || parts.front() == item + ".strip()") return source;
    const bool looks_up = parts.front().after("[") == item + "]";
    return looks_up ? look_up(parts.front().before("[").str(), source) : PythonValue::unknown();
  }

  PythonValue dictionary(const Traced& inner) {
    static const RE2 kSource(R"(\bin\s+(\w+)[\s)]*$)", RE2::Latin1);
    PythonValue total;
    // {name_of(each): each for each in PINS}
    if (contains(outer_level(inner.str()), " for ")) {
      std::string name;
      if (!RE2::PartialMatch(inner.str(), kSource, &name)) return PythonValue::unknown();
      return {.strings = evaluate(Traced(name)).strings, .is_table = true, .is_open = true};
    }
    for (const Traced& item : split_outer(inner, ",")) {
      const std::vector<Traced> pair = split_outer(item, ":");
      const PythonValue key = pair.size() == 2 ? evaluate(pair.front()) : PythonValue::unknown();
      if (key.is_string)
        total.entries.emplace_back(key.strings.front().str(), evaluate(pair.back()));
      if (!key.is_string)
        total.add(item[0] == '*' ? evaluate(item.sub(2)) : PythonValue::unknown());
    }
    return total;
  }

  PythonValue look_up(const std::string& name, const PythonValue& keys) {
    const PythonValue* table = variable(name);
    if (table == nullptr) return PythonValue::unknown();
    PythonValue total{.is_open = keys.is_open || !keys.files.empty()};
    for (const Traced& key : keys.strings) {
      budget_.charge_bytes(table->bytes());
      if (keys.is_string) return table->entry(key.str());
      total.add(table->entry(key.str()));
    }
    return total;
  }

  // The others are in `positional`.
  PythonValue keywords(const Traced& inner, std::vector<PythonValue>& positional) {
    static const RE2 kKeyword(R"(^(\w+)\s*=[^=])", RE2::Latin1);
    PythonValue named;
    for (const Traced& item : split_outer(inner, ",")) {
      if (std::string key; RE2::PartialMatch(item.str(), kKeyword, &key)) {
        named.entries.emplace_back(key, evaluate(item.after("=")));
      } else if (item.str().starts_with("**")) {
        named.add(evaluate(item.sub(2)));
      } else {
        positional.push_back(evaluate(item));
      }
    }
    return named;
  }

  PythonValue call(const std::string& name, const Traced& inner, const Traced& whole) {
    if (name == "list" || name == "tuple" || name == "sorted" || name == "set")
      return list(inner, true);
    const bool is_setup = name == "setup" || name.ends_with(".setup");
    if (!is_setup && name != "dict" && !functions_.contains(name)) return lines_of_file(whole);
    std::vector<PythonValue> positional;
    PythonValue named = keywords(inner, positional);
    if (name == "dict") return positional.empty() ? named : PythonValue::unknown();
    // A copy, since the call may define that name again.
    if (!is_setup) return call_own(Function(functions_.at(name)), positional, named);
    arguments_ = std::move(named);
    ++setup_calls_;
    return PythonValue::unknown();
  }

  PythonValue call_own(const Function& function, std::span<const PythonValue> positional,
                       const PythonValue& named) {
    constexpr std::size_t kDeepestCall = 4;
    if (scopes_.size() > kDeepestCall) return PythonValue::unknown();
    Scope scope;
    for (const Traced& parameter : function.parameters) {
      const std::string name = parameter.before("=").before(":").trimmed().str();
      const bool takes_rest = name.starts_with('*');
      const auto is_it = [&](const auto& entry) { return entry.first == name; };
      budget_.charge_bytes(parameter.size() + named.bytes());
      if (takes_rest) {
        PythonValue& rest = scope[name.substr(1)];
        for (const PythonValue& each : std::exchange(positional, {})) rest.add(each);
      } else if (!positional.empty()) {
        scope[name] = positional.front();
        positional = positional.subspan(1);
      } else {
        scope[name] = std::ranges::any_of(named.entries, is_it) ? named.entry(name)
                                                                : evaluate(parameter.after("="));
      }
    }
    scopes_.push_back(std::move(scope));
    PythonValue result = run(function.body);
    scopes_.pop_back();
    return result;
  }

  // Whatever is done with just one file of requirements is taken to give its lines, as in
  // `open(join(here, "requirements", "base.txt")).read().splitlines()`.
  PythonValue lines_of_file(const Traced& text) {
    static const RE2 kPart(R"re("([^"]*)"|'([^']*)'|(\w+)(=?))re", RE2::Latin1);
    static const RE2 kFolder(R"([\w/-]{3,})");
    PythonValue found;
    Traced folder;
    re2::StringPiece rest(text.str());
    re2::StringPiece quoted;
    re2::StringPiece single;
    for (std::string word, sign;
         RE2::FindAndConsume(&rest, kPart, &quoted, &single, &word, &sign);) {
      const PythonValue* value = sign.empty() ? variable(word) : nullptr;
      Traced part = text.sub(view_of(quoted.empty() ? single : quoted));
      if (value != nullptr) budget_.charge_bytes(value->bytes());
      if (value != nullptr && value->is_string) part = value->strings.front();
      if (value != nullptr && !value->is_string) {
        if (!value->strings.empty()) return PythonValue::unknown();
        found.files.insert(found.files.end(), value->files.begin(), value->files.end());
      }
      if (names_list_file(part)) found.files.push_back(Traced(folder) += part);
      if (RE2::FullMatch(part.str(), kFolder)) folder = part += Traced("/");
    }
    return found.files.size() == 1 ? found : PythonValue::unknown();
  }

  Budget& budget_;
  std::vector<Scope> scopes_{1};
  std::map<std::string, Function> functions_;
  bool is_conditional_ = false;
  std::string loop_item_;
  bool is_filtering_ = false;  // the last loop picks among its items
  PythonValue arguments_;
  int setup_calls_ = 0;
};

}  // namespace

void PythonValue::add(const PythonValue& more) {
  // A part of a string would be a wrong requirement.
  if (is_string) {
    *this = unknown();
    return;
  }
  strings.insert(strings.end(), more.strings.begin(), more.strings.end());
  files.insert(files.end(), more.files.begin(), more.files.end());
  entries.insert(entries.end(), more.entries.begin(), more.entries.end());
  is_open = is_open || more.is_open;
  is_filtered = is_filtered || more.is_filtered;
}

PythonValue PythonValue::entry(const std::string& key) const {
  const auto last = std::find_if(entries.rbegin(), entries.rend(),
                                 [&](const auto& each) { return each.first == key; });
  if (last != entries.rend()) return last->second;
  for (const Traced& each : strings) {
    if (is_table && each.str().starts_with(key) &&
        name_in_requirement(each.str()) == name_in_requirement(key))
      return {.strings = {each}, .is_string = true};
  }
  return unknown();
}

std::size_t PythonValue::bytes() const {
  std::size_t sum = sizeof(PythonValue);
  for (const Traced& each : strings) sum += each.bytes();
  for (const Traced& each : files) sum += each.bytes();
  for (const auto& [key, value] : entries) sum += key.size() + value.bytes();
  return sum;
}

PythonValue find_setup_arguments(const std::vector<Statement>& statements, Budget& budget) {
  return SetupScript(budget).read(statements);
}

}  // namespace kernfit::subjects
