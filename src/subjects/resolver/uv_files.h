// What uv is given to read, and what it writes.
#pragma once

#include "subjects/resolver/uv.h"

namespace kernfit::subjects {

inline constexpr const char* kUvLock = "pylock.toml";

// By their names. uv takes the lock among them for what is installed, and then overwrites it.
std::map<std::string, std::string> files_for_uv(const Question& question);
Texts options_for_uv(const Question& question);

// Throws ReadError.
std::vector<Release> releases_in_lock(const std::string& lock);
// From the log of `uv -v`.
std::set<std::string> passed_over_in_log(const std::string& log);
// uv's error with its causes and hints, in one line.
std::string error_in_log(const std::string& log);

}  // namespace kernfit::subjects
