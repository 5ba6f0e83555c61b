#include "report/inventory.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"

namespace kernfit::report {
namespace {

std::string headline(const Binary& binary) {
  std::size_t modules = 0;
  std::vector<std::string> facts = {std::string(name_of(binary.format))};
  for (const ModuleGroup& group : binary.modules) modules += group.count;
  if (binary.platform) facts.push_back(binary.platform->str());
  if (binary.library) facts.push_back(binary.library->str());
  if (binary.shared_runtime) facts.push_back("CUDA runtime " + binary.shared_runtime->str());
  facts.push_back(modules == 0 ? "no GPU code" : counted(modules, "module"));
  return fmt::format("{}: {}\n", escape(binary.path), join(facts, ", "));
}

std::string image_table(const Binary& binary) {
  std::vector<std::vector<std::string>> cells = {
      {"Section", "Kind", "Arch", "Count", "Stored", "Unpacked", "Codec", "Toolkit", "PTX"}};
  for (const InventoryRow& row : list_images(binary)) {
    std::vector<std::string> codecs;
    for (const Compression compression : row.compressions)
      codecs.emplace_back(name_of(compression));
    cells.push_back(
        {row.section.empty() ? "-" : escape(row.section), std::string(name_of(row.kind)), row.arch,
         fmt::format("{:>5}", row.totals.count),
         fmt::format("{:>8}", format_size(row.totals.stored_bytes)),
         fmt::format("{:>8}", format_size(row.totals.unpacked_bytes)), join(codecs, ","),
         row.toolkit ? row.toolkit->str() : "-", row.ptx ? row.ptx->str() : "-"});
  }
  return cells.size() > 1 ? format_table(cells, "  ") : "";
}

// Kernels are listed under the architectures that they share.
std::string kernel_list(const Binary& binary) {
  std::map<std::vector<std::string>, std::vector<std::string>> by_archs;
  for (const KernelRow& kernel : list_kernels(binary))
    by_archs[kernel.archs].push_back(kernel.name);
  std::string text;
  for (const auto& [archs, names] : by_archs) {
    text += fmt::format("\n  {} for {}\n", counted(names.size(), "kernel"), join(archs, ", "));
    for (const std::string& name : names) text += fmt::format("    {}\n", escape_symbol(name));
  }
  const bool complete =
      std::all_of(binary.modules.begin(), binary.modules.end(),
                  [](const ModuleGroup& group) { return group.kernels_complete; });
  return complete ? text
                  : text + "\n  Kernels in LTO-IR and other closed images cannot be listed.\n";
}

}  // namespace

std::vector<InventoryRow> list_images(const Binary& binary) {
  std::map<std::tuple<std::string, ImageKind, Arch>, InventoryRow> rows;
  for (const ModuleGroup& group : binary.modules) {
    for (const auto& [image, totals] : group.images) {
      InventoryRow& row = rows[{group.section, image.kind, image.arch}];
      row.section = group.section;
      row.kind = image.kind;
      row.arch = image.arch_name();
      row.totals += totals;
      row.compressions.insert(image.compression);
      if (image.kind == ImageKind::kPtx) row.ptx = std::max(row.ptx, std::optional(image.ptx));
      row.toolkit = std::max(row.toolkit, group.toolkit);
    }
  }
  std::vector<InventoryRow> list;
  list.reserve(rows.size());
  for (auto& [key, row] : rows) list.push_back(std::move(row));
  return list;
}

std::vector<KernelRow> list_kernels(const Binary& binary) {
  std::map<std::string_view, std::set<CodeImage>> images_by_symbol;
  for (const ModuleGroup& group : binary.modules) {
    for (const auto& [symbol, images] : group.kernels) {
      images_by_symbol[symbol].insert(images.begin(), images.end());
    }
  }
  std::vector<KernelRow> kernels;
  for (const auto& [symbol, images] : images_by_symbol) {
    KernelRow& kernel = kernels.emplace_back();
    kernel.symbol = symbol;
    kernel.name = demangle(kernel.symbol);
    for (const CodeImage& image : images) kernel.archs.push_back(image.arch_name());
    kernel.archs.erase(std::unique(kernel.archs.begin(), kernel.archs.end()), kernel.archs.end());
  }
  std::stable_sort(kernels.begin(), kernels.end(),
                   [](const KernelRow& a, const KernelRow& b) { return a.name < b.name; });
  return kernels;
}

std::string inventory_as_text(const Stack& stack, bool with_kernels) {
  std::vector<std::string> files;
  for (const Component& component : stack.components) {
    for (const Binary& binary : component.binaries) {
      files.push_back(headline(binary) + image_table(binary) +
                      (with_kernels ? kernel_list(binary) : ""));
    }
  }
  return files.empty() && stack.unreadable.empty()
             ? "No compiled GPU code. To judge pins and build flags, use kernfit check.\n"
             : join(files, "\n");
}

}  // namespace kernfit::report
