// A condition such as $(shell nvcc --version) cannot be evaluated here. Where such conditions
// choose the architectures, the file is read again for each branch, and every list that comes of it
// counts.
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/arch_lists.h"
#include "subjects/project/syntax/branches.h"

namespace kernfit::subjects {
namespace {

// Splits "a,$(b c,d),e" at its outermost commas, into at most `most` pieces.
std::vector<Traced> split_arguments(const Traced& text, std::size_t most) {
  std::vector<Traced> arguments(1);
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    depth += static_cast<int>(text[at] == '(' || text[at] == '{') -
             static_cast<int>(text[at] == ')' || text[at] == '}');
    if (text[at] == ',' && depth == 0 && arguments.size() < most) {
      arguments.emplace_back();
    } else {
      arguments.back().append(text, at);
    }
  }
  arguments.resize(most);
  return arguments;
}

// Answers to conditions that cannot be evaluated, by their text.
using Assumptions = std::map<std::string, bool>;

class Makefile {
 public:
  Makefile(Reading& reading, std::string folder, Assumptions assumed, const MakeVariables& given)
      : reading_(reading), folder_(std::move(folder)), assumed_(std::move(assumed)), given_(given) {
    for (const auto& [name, value] : given) {
      reading_.budget.charge_text(value);
      variables_[name] = {value};
    }
  }

  void read(const SourceFile& file) {
    const Inclusion inclusion(reading_, file, file.shown);
    Traced pending;
    for (const Traced& whole : Traced(file).split("\r\n")) {
      const bool goes_on = whole.str().ends_with('\\');
      pending += whole.sub(0, whole.size() - (goes_on ? 1 : 0));
      if (!goes_on) read_line(std::exchange(pending, {}));
    }
  }

  // Only what reaches a recipe counts: a Makefile may define flags that it never uses.
  std::vector<ArchList> lists() {
    std::vector<Traced> recipes = recipes_;
    if (recipes.empty())
      recipes = {Traced("$(CUDA_ARCH)"), Traced("$(NVCCFLAGS)"), Traced("$(NVCC_FLAGS)")};
    std::vector<ArchList> found;
    for (const Traced& recipe : recipes) {
      met_doubt_ = false;
      ArchList list = parse_nvcc_flags(expand(recipe));
      if (list.items.empty() && !list.is_native && list.computed.empty()) continue;
      if (met_doubt_) list.put_under_condition();
      reading_.budget.charge_bytes(list.bytes());
      found.push_back(std::move(list));
    }
    return found;
  }

  // The sets of assumptions to read the file under. For each variable there is one for each branch
  // that gives it architectures, and one that takes none of those branches.
  std::set<Assumptions> ways() const {
    std::set<Assumptions> all;
    for (const auto& [name, paths] : paths_) {
      constexpr std::size_t kMostBranches = 100;
      require_at_most(all.size() + paths.size(), kMostBranches, "branches that set architectures");
      Assumptions none;
      for (const Assumptions& path : paths) {
        for (const auto& [condition, holds] : path) none[condition] = false;
      }
      for (Assumptions path : paths) {
        path.insert(none.begin(), none.end());
        all.insert(std::move(path));
      }
      all.insert(std::move(none));
    }
    return all;
  }

 private:
  struct Variable {
    Traced value;
    bool is_doubtful = false;  // set under a condition that cannot be evaluated
  };

  std::optional<bool> evaluate(const std::string& word, const Traced& rest) {
    met_doubt_ = false;
    if (word.ends_with("def"))
      return expand((Traced("$(") += rest) += Traced(")")).empty() == (word == "ifndef");
    const std::vector<Traced> sides = split_arguments(rest.sub(1, rest.size() - 2), 2);
    const Traced left = expand(sides[0]).trimmed();
    const Traced right = expand(sides[1]).trimmed();
    if (rest[0] != '(' || !left.is_known() || !right.is_known() || met_doubt_) return std::nullopt;
    return (left == right.str()) == (word == "ifeq");
  }

  bool read_conditional(const Traced& line) {
    static const RE2 kConditional(R"((else\b\s*)?(?:(ifn?eq|ifn?def)\b\s*(.*))?)");
    std::string otherwise;
    std::string word;
    re2::StringPiece rest;
    if (line == "endif") {
      branches_.close();
      if (!open_.empty()) open_.pop_back();
      return true;
    }
    if (line.empty() || !RE2::FullMatch(line.str(), kConditional, &otherwise, &word, &rest))
      return false;
    std::optional<bool> holds = word.empty() ? true : evaluate(word, line.sub(view_of(rest)));
    if (otherwise.empty() || open_.empty()) open_.emplace_back();
    reading_.budget.charge_bytes(open_.back().size());
    for (auto& [condition, is_taken] : open_.back()) is_taken = false;
    if (!holds) {
      const std::string condition = word + std::string(rest.data(), rest.size());
      open_.back()[condition] = true;
      if (assumed_.contains(condition)) holds = assumed_.at(condition);
    }
    if (otherwise.empty()) branches_.open(holds);
    if (!otherwise.empty()) branches_.turn(holds);
    return true;
  }

  void note_branch(const std::string& name, const Traced& value) {
    static const RE2 kArchitectures(R"(sm_|compute_|-arch\b|^(\d\d?\.?\d[af]?\b[ ;]*)+$)");
    if (!RE2::PartialMatch(expand(value).str(), kArchitectures)) return;
    Assumptions path;
    for (const Assumptions& each : open_) {
      reading_.budget.charge(1);
      for (const auto& [condition, holds] : each) reading_.budget.charge_bytes(condition.size());
      path.insert(each.begin(), each.end());
    }
    paths_[name].insert(std::move(path));
  }

  void read_line(const Traced& whole) {
    static const RE2 kAssignment(
        R"((?:(?:export|override)\s+)?([\w.-]+)\s*(:{0,2}|[?+!])=\s*(.*))");
    static const RE2 kInclude(R"(-?include\s+(.*))");
    const Traced line = whole.before("#").trimmed();
    if (read_conditional(line)) return;
    std::string name;
    std::string kind;
    re2::StringPiece value;
    const bool is_assignment = (whole[0] != '\t' || !is_in_rule_) &&
                               RE2::FullMatch(line.str(), kAssignment, &name, &kind, &value);
    if (whole[0] != '\t' && !line.empty())
      is_in_rule_ = !is_assignment && contains(line.str(), ":");
    if (is_assignment) {
      if (!branches_.is_off() && may_assign(name, line))
        assign(name, kind, line.sub(view_of(value)));
    } else if (whole[0] == '\t') {
      // A recipe counts even in a branch that is off, since users turn on switches such as GPU=0.
      recipes_.push_back(line);
    } else if (!branches_.is_off() && RE2::FullMatch(line.str(), kInclude, &value)) {
      const std::string path = resolve_path(folder_, expand(line.sub(view_of(value))).str());
      if (const SourceFile* file = reading_.open(path)) read(*file);
    } else if (!branches_.is_off() && line[0] == '$') {
      expand(line);
    }
  }

  bool may_assign(const std::string& name, const Traced& line) const {
    return !given_.contains(name) || line.str().starts_with("override");
  }

  void assign(const std::string& name, const std::string& kind, const Traced& value) {
    // `?=` may still assign if the variable was only set under a doubtful condition.
    const bool is_set = kind == "?" && variables_.contains(name);
    if (is_set && !variables_.at(name).is_doubtful) return;
    if (branches_.is_in_doubt() && assumed_.empty()) note_branch(name, value);
    if (name == "TORCH_CUDA_ARCH_LIST" && assumed_.empty())
      add_arch_variable(reading_, name, expand(value), branches_.is_in_doubt() || is_set);
    if (is_set) return;
    met_doubt_ = false;
    Traced text = kind.starts_with(':') ? expand(value) : value;
    if (kind == "!") text = Traced::unknown();
    Variable& variable = variables_[name];
    const bool tells = !kind.starts_with('+') || contains(expand(value).str(), "arch");
    variable.is_doubtful =
        ((branches_.is_in_doubt() || met_doubt_) && tells) || (kind == "+" && variable.is_doubtful);
    if (kind == "+") (variable.value += Traced(" ")) += text;
    if (kind != "+") variable.value = text;
  }

  Traced call(const Traced& inside) {
    const std::string function = inside.before(" ").str();
    const std::vector<Traced> arguments = split_arguments(inside.after(" "), 3);
    Traced result;
    if (function == "foreach") {
      for (const Traced& item : expand(arguments[1]).split(" \t")) {
        reading_.budget.charge_bytes(arguments[0].size());
        variables_[arguments[0].trimmed().str()] = {item};
        (result += expand(arguments[2])) += Traced(" ");
      }
    } else if (function == "eval") {
      read_line(expand(inside.after(" ")));
    } else if (function == "subst" && arguments[0].size() == 1) {
      for (const Traced& piece : expand(arguments[2]).split(arguments[0].str()))
        (result += result.empty() ? Traced() : expand(arguments[1])) += piece;
    } else if (function == "strip" || function == "sort") {
      result = expand(inside.after(" ")).trimmed();
    } else if (function == "lastword") {
      for (const Traced& item : expand(inside.after(" ")).split(" \t")) result = item;
    } else {
      result = Traced::unknown();
    }
    return result;
  }

  Traced expand(const Traced& text) {
    constexpr int kDeepest = 24;
    reading_.budget.charge(std::max<std::size_t>(text.run_count(), 1) + text.size() / 32);
    if (depth_ == kDeepest) return Traced::unknown();
    ++depth_;
    Traced result;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text[at] != '$' || (text[at + 1] != '(' && text[at + 1] != '{')) {
        const std::size_t end = std::min(text.str().find('$', at + 1), text.size());
        result.append(text, at, end - at);
        at = end - 1;
        continue;
      }
      const std::size_t begin = ++at;
      for (int open = 1; open > 0 && ++at < text.size();)
        open += static_cast<int>(text[at] == text[begin]) -
                static_cast<int>(text[at] == (text[begin] == '(' ? ')' : '}'));
      result += value_of(text.sub(begin + 1, at - begin - 1));
    }
    --depth_;
    return result;
  }

  Traced value_of(const Traced& inside) {
    if (contains(inside.str(), " ")) return call(inside);
    const auto found = variables_.find(expand(inside).str());
    if (found == variables_.end()) return {};
    if (!expanding_.insert(&found->second).second) return Traced::unknown();
    const Variable variable = found->second;
    Traced value = expand(variable.value);
    expanding_.erase(&found->second);
    // A doubtful variable matters only if it holds architectures, and not a path or another flag.
    static const RE2 kAboutArchitecture(R"(sm_|compute_|^[\d. ]+$)");
    met_doubt_ =
        met_doubt_ || (variable.is_doubtful && RE2::PartialMatch(value.str(), kAboutArchitecture));
    return value;
  }

  Reading& reading_;
  std::string folder_;
  Assumptions assumed_;
  const MakeVariables& given_;
  std::map<std::string, Variable> variables_;
  Branches branches_;
  std::vector<Assumptions> open_;  // for each open `if`, what leads into its present branch
  std::map<std::string, std::set<Assumptions>> paths_;  // to each variable's architectures
  bool is_in_rule_ = false;
  std::vector<Traced> recipes_;
  bool met_doubt_ = false;
  int depth_ = 0;
  std::set<const Variable*> expanding_;
};

// The same for two lists only if they are written in one place and ask for the same.
std::string identity_of(const ArchList& list) {
  std::string identity = list.place.str() + (list.is_native ? " native" : "");
  for (const ListItem& item : list.items) identity += " " + item.text.str();
  return identity;
}

// The branches may share their first flag, or a template, so a list is placed at its own numbers.
void place_in_branch(ArchList& list, std::set<std::string>& taken) {
  for (const ListItem& item : list.items) {
    if (!taken.insert(item.number.place().str()).second) continue;
    list.place = item.number.place();
    return;
  }
}

}  // namespace

void read_makefile(Reading& reading, const SourceFile& file, const MakeVariables& given) {
  Makefile first(reading, folder_of(file.path), {}, given);
  first.read(file);
  const std::set<Assumptions> ways = first.ways();
  if (ways.empty()) {
    for (ArchList& list : first.lists()) add_list(reading, std::move(list), false);
    return;
  }
  std::vector<ArchList> lists;
  std::map<std::string, std::set<const Assumptions*>> ways_to;  // by identity
  for (const Assumptions& way : ways) {
    Makefile makefile(reading, folder_of(file.path), way, given);
    makefile.read(file);
    for (ArchList& list : makefile.lists()) {
      std::set<const Assumptions*>& own = ways_to[identity_of(list)];
      if (own.empty()) lists.push_back(std::move(list));
      own.insert(&way);
    }
  }
  std::set<std::string> places;
  for (ArchList& list : lists) {
    const bool is_conditional = ways_to.at(identity_of(list)).size() < ways.size();
    if (is_conditional) place_in_branch(list, places);
    add_list(reading, std::move(list), is_conditional);
  }
}

bool add_make_lists(Reading& reading, const SourceFile& file, const MakeVariables& given,
                    bool is_conditional) {
  if (given.empty() || (!contains(to_lower(file.text), "arch") && !contains(file.text, "include")))
    return false;
  const auto lists_with = [&](const MakeVariables& variables) {
    Declaration apart = Declaration::of(file.path, DeclarationKind::kBuildFile);
    Reading own{reading.sources, reading.options, reading.knowledge, reading.budget, apart, {}};
    read_makefile(own, file, variables);
    return std::move(apart.lists);
  };
  // A variable that repeats the default still decides, so the places of the numbers count too.
  const auto origin_of = [](const ArchList& list) {
    std::string origin = identity_of(list) + list.computed;
    for (const ListItem& item : list.items) origin += " " + item.number.place().str();
    return origin;
  };
  std::vector<ArchList> lists = lists_with(given);
  if (lists.empty() || std::ranges::equal(lists, lists_with({}), {}, origin_of, origin_of))
    return false;
  for (ArchList& list : lists) {
    const ListItem* outside = find_first(list.items, [&](const ListItem& item) {
      return !item.number.place().empty() && item.number.place().path != list.place.path;
    });
    if (outside != nullptr) list.place = outside->number.place();
    add_list(reading, std::move(list), is_conditional);
  }
  // An image is built in this one way. Beside a script, users may still run plain `make`.
  if (reading.declaration.kind == DeclarationKind::kDockerfile && !is_conditional)
    reading.declaration.included.push_back(file.path);
  return true;
}

}  // namespace kernfit::subjects
