#include "report/json_text.h"

#include "base/secrets/secrets.h"

namespace kernfit::report {
namespace {

// Kernels' names and the selectors of nodes hold no secrets. A diff has lost its own, and must keep
// its other bytes.
bool is_exempt(const std::string& key) {
  return key == "kernels" || key == "missing_kernels" || key == "diff" || key == "kubernetes" ||
         key == "slurm";
}

void remove_secrets(Json& value) {
  if (value.is_string()) {
    value = without_secrets(value.get_ref<const std::string&>());
  } else if (value.is_array()) {
    for (Json& item : value) remove_secrets(item);
  } else if (value.is_object()) {
    for (auto& [key, item] : value.get_ref<Json::object_t&>()) {
      if (!is_exempt(key)) remove_secrets(item);
    }
  }
}

}  // namespace

std::string as_json_text(Json whole) {
  remove_secrets(whole);
  // Escaping all but ASCII keeps control characters from a terminal. Names need not be UTF-8.
  return whole.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace kernfit::report
