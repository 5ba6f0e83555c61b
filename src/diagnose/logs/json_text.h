// Gets a program's output back out of JSON.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace kernfit::diagnose {

// The messages in one line of a JSON log. Nothing if the line is not JSON.
std::optional<std::string> unwrap_json_line(std::string_view line);

bool is_notebook(std::string_view start);

// Hands `take` the text of the cells' outputs, and none of their code. `next` gives the rest of the
// notebook piece by piece. Throws ReadError.
void read_notebook(std::string_view start, const std::function<std::string_view()>& next,
                   const std::function<void(std::string_view)>& take);

}  // namespace kernfit::diagnose
