#include "knowledge/gpu_users.h"

#include "knowledge/tables.h"

namespace kernfit::inline knowledge {

std::vector<GpuUser> read_gpu_users(const Tables& tables) {
  std::vector<GpuUser> users;
  tables.read("gpu_user", [&](const Row& row) {
    users.push_back({
        .name = row.text("name"),
        .packages = row.has("stems") ? row.list("packages") : row.required_list("packages"),
        .stems = row.list("stems"),
        .from = row.optional_value<LibraryVersion>("from"),
        .use = row.text("use"),
        .optional = row.flag("optional", false),
        .counts_if_chosen = row.flag("counts_if_chosen", false),
        .in_python = row.flag("in_python", false),
        .driver_cuda = row.optional_value<ToolkitVersion>("driver_cuda"),
        .min_capability = row.optional_value<Capability>("min_capability"),
        .nvenc = row.flag("nvenc", false),
        .lacking = {},
    });
    for (const std::string& each : row.list("lacking"))
      users.back().lacking.push_back(row.parsed<Capability>("lacking", each));
  });
  return users;
}

}  // namespace kernfit::inline knowledge
