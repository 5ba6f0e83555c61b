// A pip.conf or uv.toml that a build puts in place, and that kernfit does not read. It may name a
// private index, so the packages must not be sought on the default one.
#pragma once

#include "subjects/project/syntax/commands.h"

namespace kernfit::subjects {

inline constexpr const char* kUnreadSettings =
    "kernfit does not follow the installer's settings file";

// Notes a command that writes one.
void note_written_settings(const ShellCommand& command, Shell& shell);

// Whether one was written, or copied to where the installer looks and is not among the files read.
bool has_unread_settings(const Reading& reading, const Shell& shell, Installer installer);

}  // namespace kernfit::subjects
