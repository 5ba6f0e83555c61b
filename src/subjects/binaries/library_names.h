// What the name of a library's file tells.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "knowledge/knowledge.h"
#include "model/version.h"

namespace kernfit::subjects {

// 7.6.5 for libcudnn.so.7.6.5, and 9 for cudnn64_9.dll. It has no parts if the name has none.
LibraryVersion version_in_name(std::string_view file_name);

// The release of the CUDA runtime that has this file name, if it is one.
std::optional<ToolkitVersion> cuda_runtime_named(std::string_view file_name);

const Library* find_library(std::string_view path, const Knowledge& knowledge);

// Whether the name is one that only compiled code has.
bool is_named_like_binary(std::string_view file_name);
bool is_named_like_shared_object(std::string_view file_name);

// "311" for _C.cpython-311-x86_64-linux-gnu.so and for _C.cp311-win_amd64.pyd.
std::string_view python_tag(std::string_view name);

// Also PyTorch's operator libraries, which are named like modules.
bool is_extension_module(std::string_view file_name);

// A program in a bin/ folder, or libdevice.
bool is_named_like_tool(std::string_view path);

}  // namespace kernfit::subjects
