// A binary's GPU code, summed up as `inspect` shows it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/stack.h"
#include "report/terminal.h"

namespace kernfit::report {

// The images of one kind and architecture in one section.
struct InventoryRow {
  std::string section;
  ImageKind kind = ImageKind::kOther;
  std::string arch;
  ImageTotals totals;
  std::set<Compression> compressions;
  std::optional<PtxVersion> ptx;          // the newest among them
  std::optional<ToolkitVersion> toolkit;  // the newest among those that were opened
};

struct KernelRow {
  std::string name;  // demangled
  std::string symbol;
  std::vector<std::string> archs;
};

std::vector<InventoryRow> list_images(const Binary& binary);
std::vector<KernelRow> list_kernels(const Binary& binary);

std::string inventory_as_text(const Stack& stack, bool with_kernels);

}  // namespace kernfit::report
