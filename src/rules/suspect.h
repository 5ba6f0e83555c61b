// What a rule is asked about.
#pragma once

#include <string>

#include "model/finding.h"
#include "model/stack.h"
#include "model/text.h"
#include "rules/machine.h"

namespace kernfit {

// One component of a stack, on one machine.
struct Trial {
  const Component& component;
  const Stack& stack;
  const Machine& machine;

  const Software& software() const { return machine.knowledge().software(); }
  // Each of these is null where there is none.
  const Framework* framework() const {
    return component.framework ? software().framework(component.framework->name) : nullptr;
  }
  template <class Predicate>
  const Component* find_neighbour(Predicate matches) const {
    return find_first(stack.components, [&](const Component& other) {
      return &other != &component && other.subject == component.subject && matches(other);
    });
  }
  const Component* base() const {
    return find_neighbour([&](const Component& other) {
      return other.framework && other.framework->name == component.extends;
    });
  }
  const Component* importer() const {
    return find_neighbour(
        [&](const Component& other) { return other.name == component.brought_by; });
  }

  Trial of(const Component& other) const { return {other, stack, machine}; }
};

// One file of that component.
struct Suspect {
  std::string name;  // what the summaries call it
  const Binary& binary;
  Trial trial;
};

inline Finding make_finding(Cause cause, Verdict verdict, std::string summary,
                            std::string where = "") {
  Finding finding;
  finding.cause = cause;
  finding.verdict = verdict;
  finding.summary = std::move(summary);
  finding.where = std::move(where);
  return finding;
}

inline void add_symptom(Finding& finding, const std::string& symptom) {
  if (!symptom.empty()) finding.evidence.push_back({"you see", '"' + symptom + '"'});
}

}  // namespace kernfit
