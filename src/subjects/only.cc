#include "subjects/only.h"

#include "base/errors.h"
#include "base/text.h"

namespace kernfit::subjects {

bool Only::matches(const std::string& name) {
  const std::string wanted = normalise_name(*name_);
  const std::string normal = normalise_name(name);
  if (!name.empty() && contains(normal, wanted.substr(0, 4))) near_.push_back(name);
  return !name.empty() && normal == wanted;
}

const InstalledPackage* Only::find_package(const Installation& installation,
                                           const Software& software) {
  if (!name_) return nullptr;
  const std::string wanted = normalise_name(*name_);
  const auto has_name = [&](const InstalledPackage& each) {
    return matches(each.package.name) || normalise_name(each.package.conda_name) == wanted;
  };
  // "cupy" for cupy-cuda12x, "pytorch" for torch.
  const auto is_of_framework = [&](const InstalledPackage& each) {
    const Framework* framework = software.framework_of_package(each.package.name);
    return framework != nullptr && (normalise_name(framework->name) == wanted ||
                                    framework == software.framework_of_package(*name_));
  };
  const InstalledPackage* found = find_first(installation.packages, has_name);
  if (found == nullptr) found = find_first(installation.packages, is_of_framework);
  is_met_ = is_met_ || found != nullptr;
  return found;
}

void Only::keep_files(Stack& stack) {
  if (!name_) return;
  const auto is_other = [&](const auto& each) {
    return each.name != *name_ && !matches(std::string(file_name(each.name)));
  };
  std::erase_if(stack.components, is_other);
  for (Component& component : stack.components) component.interest = Interest::kNamed;
  std::erase_if(stack.unreadable,
                [&](const Unreadable& file) { return !file.is_subject && is_other(file); });
  is_met_ = is_met_ || !stack.components.empty();
}

void Only::require_met() const {
  constexpr std::size_t kNamesShown = 8;
  if (!name_ || is_met_) return;
  throw UsageError("--only " + *name_ + ": no such package or file" +
                   (near_.empty() ? "" : "; nearest: " + join_at_most(near_, kNamesShown)));
}

void Only::keep_in_image(Stack& stack) const {
  if (!name_ || stack.containers.empty()) return;
  const auto is_it = [&](const std::string& each) {
    return normalise_name(file_name(each)) == normalise_name(*name_);
  };
  std::erase_if(stack.components, [&](const Component& each) {
    return !is_it(each.name) && !is_it(each.brought_by);
  });
  if (stack.components.empty())
    throw UsageError("--only " + *name_ + ": no such package or file in " +
                     stack.containers.front().where.path);
  for (Component& component : stack.components) component.is_loaded = true;
}

void Only::keep_declared(Stack& stack) const {
  if (!name_) return;
  std::erase_if(stack.components, [&](const Component& each) {
    return normalise_name(each.name) != normalise_name(*name_) &&
           normalise_name(each.brought_by) != normalise_name(*name_) &&
           each.declared()->part != *name_;
  });
  for (Component& component : stack.components)
    component.is_loaded = component.is_loaded || component.declared()->part == *name_;
  std::erase_if(stack.unreadable, [&](const Unreadable& file) { return file.name != *name_; });
}

}  // namespace kernfit::subjects
