#pragma once

#include <rapidcheck.h>

#include <cstddef>
#include <string>

#include "knowledge/knowledge.h"

namespace kernfit {

const Knowledge& built_in_knowledge();

// The bytes of a file in tests/fixtures/bin.
std::string fixture(const std::string& name);

// A number from `low` up to but not including `high`, inside a property.
std::size_t pick(std::size_t low, std::size_t high);

// Runs a property on seeded random inputs, and fails the test if one breaks it.
void for_all(const std::function<void()>& property);

}  // namespace kernfit
