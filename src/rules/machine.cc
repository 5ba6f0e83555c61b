#include "rules/machine.h"

#include <algorithm>

namespace kernfit::rules {
namespace {

Answer answer(bool yes) {
  return yes ? Answer::kYes : Answer::kNo;
}

}  // namespace

Machine::Machine(const Target& target, const Knowledge& knowledge)
    : knowledge_(knowledge),
      target_(target),
      architecture_(knowledge.architecture(target.capability.value())),
      capability_(architecture_ != nullptr ? architecture_->capability : target.capability.value()),
      driver_(driver_is_assumed() ? newest_driver() : stated_driver()) {}

Driver Machine::driver_of(const Toolkit& toolkit) const {
  Driver driver{std::nullopt, toolkit.version, toolkit.ptx};
  if (!is_tegra()) driver.version = toolkit.driver.on(is_windows());
  return driver;
}

Driver Machine::stated_driver() const {
  // Branches are at least this far apart, and Windows uses the numbers in between.
  constexpr int kBranchStep = 5;
  const Toolkit& newest = knowledge_.toolkits().back();
  if (target_.driver_cuda) {
    Driver driver{target_.driver, *target_.driver_cuda, std::nullopt};
    if (driver.cuda <= newest.version) driver.ptx = knowledge_.toolkit_up_to(driver.cuda).ptx;
    return driver;
  }
  const Toolkit& toolkit = knowledge_.toolkit_of_driver(*target_.driver);
  Driver driver{target_.driver, toolkit.version, toolkit.ptx};
  if (target_.driver->branch() >= newest.driver.on_linux.branch() + kBranchStep) driver.ptx.reset();
  return driver;
}

Driver Machine::newest_driver() const {
  Driver driver = driver_of(
      knowledge_.toolkit_up_to(last_cuda().value_or(knowledge_.toolkits().back().version)));
  if (driver.version) driver.version = DriverVersion::whole_branch(driver.version->branch());
  if (architecture_ != nullptr && architecture_->last_driver && !is_windows()) {
    driver.version = architecture_->last_driver;
  }
  return driver;
}

std::optional<ToolkitVersion> Machine::last_cuda() const {
  if (architecture_ == nullptr) return std::nullopt;
  if (!architecture_->last_driver) return architecture_->last_cuda;
  return knowledge_.toolkit_of_driver(*architecture_->last_driver).version;
}

Answer Machine::beyond_tables() const {
  // No driver was named, so the newest is assumed, and every toolkit comes with a driver that runs
  // it.
  if (driver_is_assumed()) return answer(!last_cuda());
  return driver_is_newer_than_tables() ? Answer::kUnknown : Answer::kNo;
}

Answer Machine::runs_programs_of(ToolkitVersion toolkit) const {
  // The driver's own word on its CUDA release outranks its number, which a Jetson's does not
  // follow.
  if (target_.driver_cuda && toolkit <= driver_.cuda) return Answer::kYes;
  if (is_tegra() && toolkit <= driver_.cuda) return Answer::kYes;

  const bool newer_major = toolkit.major > knowledge_.toolkits().back().version.major;
  if (newer_major) {
    return target_.driver_cuda ? answer(toolkit.major == driver_.cuda.major) : beyond_tables();
  }
  const bool same_major_suffices =
      knowledge_.compatibility(toolkit.major) != nullptr && toolkit.major <= driver_.cuda.major;
  // NVIDIA promises minor-version compatibility for its desktop and server drivers.
  if (is_tegra() && same_major_suffices) {
    return driver_is_assumed() && !last_cuda() ? Answer::kYes : Answer::kUnknown;
  }
  const std::optional<DriverVersion> floor = driver_for_programs_of(toolkit);
  if (!floor || !driver_.version) return answer(same_major_suffices);
  return answer(driver_.version->at_least(*floor));
}

Answer Machine::compiles(PtxVersion ptx) const {
  if (ptx > knowledge_.toolkits().back().ptx) return beyond_tables();
  return answer(!driver_.ptx || ptx <= *driver_.ptx);
}

std::optional<DriverVersion> Machine::driver_for(ToolkitVersion cuda) const {
  if (is_tegra() || cuda > knowledge_.toolkits().back().version) return std::nullopt;
  return knowledge_.toolkit_up_to(cuda).driver.on(is_windows());
}

std::optional<DriverVersion> Machine::driver_for_programs_of(ToolkitVersion toolkit) const {
  std::optional<DriverVersion> floor = driver_for(toolkit);
  const MinorVersionCompatibility* compatibility = knowledge_.compatibility(toolkit.major);
  if (compatibility == nullptr || is_tegra()) return floor;
  const DriverVersion& first_of_major = compatibility->driver.on(is_windows());
  return floor && *floor < first_of_major ? floor : first_of_major;
}

std::vector<Driver> Machine::possible_drivers() const {
  std::optional<DriverVersion> first = target_.board_first_driver;
  if (!first && architecture_ != nullptr) first = architecture_->first_driver;
  ToolkitVersion first_cuda = knowledge_.toolkits().back().version;
  if (architecture_ != nullptr) {
    first_cuda =
        first ? knowledge_.toolkit_of_driver(*first).version : architecture_->first_toolkit;
  }

  const ToolkitVersion newest_cuda = newest_driver().cuda;
  std::vector<Driver> drivers;
  for (const Toolkit& toolkit : knowledge_.toolkits()) {
    if (toolkit.version < first_cuda || toolkit.version > newest_cuda) continue;
    drivers.push_back(driver_of(toolkit));
    std::optional<DriverVersion>& version = drivers.back().version;
    if (!version) continue;
    if (first && version->branch() < first->branch()) version = first;
    // CUDA 11's minor-version compatibility began in the middle of a branch.
    const MinorVersionCompatibility* compatibility =
        knowledge_.compatibility(toolkit.version.major);
    if (compatibility != nullptr && !version->at_least(compatibility->driver.on(is_windows()))) {
      drivers.push_back({compatibility->driver.on(is_windows()), toolkit.version, toolkit.ptx});
    }
  }
  return drivers;
}

}  // namespace kernfit::rules
