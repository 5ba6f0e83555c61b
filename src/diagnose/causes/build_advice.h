// Chooses the catalogue's build of a framework for the machine that a log tells of.
#pragma once

#include <string>
#include <vector>

#include "diagnose/causes/failure.h"

namespace kernfit::diagnose {

// The catalogue's name for the framework that failed, or empty.
std::string failed_framework(const Failure& failure);

// Plans that install a build of it which cures `cause`, the best first. None if the tables have no
// such build, or if it is the one that is installed.
std::vector<Plan> advise_builds(const std::string& framework, Cause cause, const Failure& failure);

}  // namespace kernfit::diagnose
