// Version specifiers and environment markers, as pip, Poetry and conda write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/platform.h"
#include "model/version.h"

namespace kernfit::subjects {

// PEP 440, for a final release that may have a local version: "1.8.1+cu111".
bool admits(std::string_view specifier, std::string_view version);

// The version of a specifier that allows only one; otherwise empty.
std::string exact_version(std::string_view specifier);

// These translate a constraint to PEP 440. "|" separates alternatives, which `admits` accepts too.
std::string from_poetry(std::string_view constraint);
std::string from_conda(std::string_view constraint);

// A set of Pythons: bit N stands for 3.N.
using Pythons = std::uint32_t;
// From 3.6 on. The last bit stands for the newest, whichever that is.
inline constexpr int kNewestPython = 20;
inline constexpr Pythons kAnyPython = (2U << kNewestPython) - (1U << 6);

// The set of that one Python, or of the nearest in kAnyPython. A version without a minor gives all.
Pythons only_python(const LibraryVersion& python);
// Those that a specifier of PEP 440 admits a release of.
Pythons admitted_pythons(std::string_view specifier);
// No parts if the set has no upper bound.
LibraryVersion newest_of(Pythons pythons);
// "Python 3.10 to 3.13".
std::string describe_pythons(Pythons pythons);

// PEP 508: the Pythons for which it holds. With a `known` one, that is all or none. Nothing for a
// marker that cannot be parsed. The kernel's release is not known: `kernel_suits` answers tests of
// it.
std::optional<Pythons> marker_holds(std::string_view marker, const Platform& platform,
                                    const LibraryVersion& known, bool kernel_suits = true);

}  // namespace kernfit::subjects
