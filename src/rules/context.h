// What a rule is asked about.
#pragma once

#include <memory>
#include <string>

#include "base/text.h"
#include "model/finding.h"
#include "model/stack.h"
#include "rules/machine.h"
#include "rules/make_finding.h"
#include "rules/neighbours.h"

namespace kernfit::rules {

// One component of a stack, on one machine.
struct Context {
  const Component& component;
  const Stack& stack;
  const Machine& machine;
  // `of` passes it on, so use that to go through a stack.
  std::shared_ptr<const Neighbours> neighbours = std::make_shared<const Neighbours>(stack);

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
  const Component* base() const { return neighbours->base_of(component); }
  const Component* importer() const { return neighbours->importer_of(component); }

  Context of(const Component& other) const { return {other, stack, machine, neighbours}; }
};

// One piece of that component's GPU code: a file, or code that is only stated.
struct CodeContext {
  std::string name;  // what the summaries call it
  std::string path;
  std::optional<LibraryIdentity> library;
  std::optional<ToolkitVersion> toolkit;  // that built it
  const Binary* file;                     // null if it is only stated
  Context context;
  const StatedCode* stated = nullptr;
};

}  // namespace kernfit::rules
