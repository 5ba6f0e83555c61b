#include "subjects/resolver/base_environment.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/python/python_metadata.h"
#include "subjects/resolver/need.h"
#include "subjects/wheels/wheel_facts.h"

namespace kernfit::subjects {
namespace {

// As a resolver takes it. Installers have accepted nearly any text for a version.
std::string plain_version(const std::string& written) {
  static const RE2 kVersion(
      R"((\d+!)?\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z0-9]+(\.[a-z0-9]+)*)?)");
  std::string version = replace_all(replace_all(to_lower(written), "_", "."), "-", ".");
  if (RE2::FullMatch(version, kVersion)) return version;
  return release_of(written).parts.empty() ? "0" : release_of(written).str();
}

// An index's release of the same name would not have the user's changes.
bool is_from_checkout(const std::string& direct_url) {
  return contains(direct_url, "\"vcs_info\"") || contains(direct_url, "\"dir_info\"");
}

void read_members(const std::string& site, BaseEnvironment& base) {
  static const RE2 kName("[a-z0-9][a-z0-9-]*");
  const io::Tree& tree = base.disk->tree();
  Texts folders;
  std::vector<Distribution> distributions;
  for (const io::Child& child : tree.list(site)) {
    if (!is_metadata_folder(child.name)) continue;
    folders.push_back(join_path(site, child.name));
    distributions.push_back(read_distribution(tree, folders.back()));
  }
  for (const std::size_t i : without_stale(tree, distributions)) {
    BaseEnvironment::Member member{distributions[i].package, folders[i], {}, {}};
    const std::string name = normalise_name(member.package.name);
    if (!RE2::FullMatch(name, kName)) continue;
    member.package.version = plain_version(member.package.version);
    member.needs = needs_in_metadata(tree.text(folders[i] + "/METADATA").value_or(""));
    member.is_fixed = site != base.site || !member.package.is_from_wheel() ||
                      is_from_checkout(tree.text(folders[i] + "/direct_url.json").value_or("")) ||
                      !tree.is_file(folders[i] + "/RECORD");
    base.members.try_emplace(name, std::move(member));
  }
}

class NeedCheck {
 public:
  NeedCheck(const BaseEnvironment& base, const Platform& platform)
      : base_(base), platform_(platform) {}

  bool applies(const Need& need, const std::string& extra) const {
    return need.applies(extra, platform_, base_.layout.version);
  }

  bool is_met(const Need& need) const {
    const auto member = base_.members.find(need.name);
    return member != base_.members.end() && need.is_met_by(member->second.package.version);
  }

  // Installers keep no record of extras. Of those for CUDA whose packages are all there, it is the
  // one that brings most, as jax[cuda12] brings more than jax[cuda12-local].
  std::string cuda_extra_of(const BaseEnvironment::Member& member) const {
    static const RE2 kForCuda("cuda|cudnn|ctk");
    std::pair<std::size_t, std::string> best;
    for (const std::string& text : member.needs) {
      const std::string extra = Need(text).of_extra();
      if (!RE2::PartialMatch(extra, kForCuda)) continue;
      const std::size_t count = count_brought(member, extra, 2);
      const bool is_plainer =
          count == best.first && best.second.find_first_of("0123456789") == std::string::npos;
      if (count > best.first || (count > 0 && is_plainer)) best = {count, extra};
    }
    return best.second;
  }

 private:
  // Zero unless all of them are there.
  std::size_t count_brought(const BaseEnvironment::Member& member, const std::string& extra,
                            int depth) const {
    std::size_t count = 0;
    for (const std::string& text : member.needs) {
      const Need need(text);
      if (need.of_extra() != extra || !applies(need, extra)) continue;
      if (!base_.members.contains(need.name)) return 0;
      const bool goes_on = !need.extras.empty() && depth > 0;
      const std::size_t more = goes_on ? count_brought(base_.members.at(need.name),
                                                       normalise_name(need.extras), depth - 1)
                                       : 0;
      if (goes_on && more == 0) return 0;
      count += 1 + more;
    }
    return count;
  }

  const BaseEnvironment& base_;
  const Platform& platform_;
};

bool is_framework(const std::string& name, const Knowledge& knowledge) {
  return knowledge.catalogue().is_gpu_package(name) ||
         knowledge.software().framework_of_package(name) != nullptr;
}

// A fix is not there to mend what was broken before and has nothing to do with the GPU.
void weigh_needs(BaseEnvironment& base, const Platform& platform, const Knowledge& knowledge) {
  const NeedCheck check(base, platform);
  for (auto& [name, member] : base.members) {
    if (is_framework(name, knowledge)) {
      member.extra = check.cuda_extra_of(member);
      continue;
    }
    std::erase_if(member.needs, [&](const std::string& text) {
      const Need need(text);
      const bool is_for_gpu =
          is_framework(need.name, knowledge) && base.members.contains(need.name);
      return !is_for_gpu && need.of_extra().empty() && !check.is_met(need);
    });
  }
}

// Follows each extra that one member asks of another, as torch does of cuda-toolkit.
void mark_needed(BaseEnvironment& base, const Platform& platform) {
  const NeedCheck check(base, platform);
  using WithExtra = std::pair<std::string, std::string>;
  std::vector<WithExtra> open;
  for (const auto& [name, member] : base.members) open.emplace_back(name, member.extra);
  std::set<WithExtra> seen(open.begin(), open.end());
  while (!open.empty()) {
    const auto [name, extra] = open.back();
    open.pop_back();
    for (const std::string& text : base.members.at(name).needs) {
      const Need need(text);
      if (!base.members.contains(need.name) || !check.applies(need, extra)) continue;
      if (need.name != name) base.members.at(need.name).is_needed = true;
      for (const std::string_view each : split(need.extras, ',')) {
        const WithExtra next(need.name, normalise_name(trim(each)));
        if (seen.insert(next).second) open.push_back(next);
      }
    }
  }
}

}  // namespace

Installer installer_of(const PythonLayout& layout) {
  const std::string settings = io::DiskTree().text(layout.prefix + "/pyvenv.cfg").value_or("");
  return contains("\n" + settings, "\nuv =") ? Installer::kUv : Installer::kPip;
}

BaseEnvironment BaseEnvironment::read(const PythonLayout& layout, const Platform& platform,
                                      const Knowledge& knowledge) {
  BaseEnvironment base;
  base.layout = layout;
  base.disk = std::make_shared<DiskVolume>(formats::Depth::kVerdict, knowledge);
  const Site* own = find_first(layout.sites, [&](const Site& each) {
    return each.holds_only_packages && is_within(each.path, layout.prefix);
  });
  if (own == nullptr) throw ReadError("it has no folder for packages");
  base.site = own->path;
  for (const Site& site : layout.sites) {
    if (site.holds_only_packages) read_members(site.path, base);
  }
  weigh_needs(base, platform, knowledge);
  mark_needed(base, platform);
  const auto is_from_uv = [](const auto& each) {
    return each.second.package.installer == Installer::kUv;
  };
  const auto from_uv = static_cast<std::size_t>(std::ranges::count_if(base.members, is_from_uv));
  if (2 * from_uv > base.members.size() || (from_uv > 0 && !base.members.contains("pip")))
    base.installer = Installer::kUv;
  return base;
}

std::string BaseEnvironment::requirements() const {
  const Knowledge& knowledge = disk->knowledge();
  // uv keeps what comes first, so an extension moves rather than its framework.
  std::string frameworks;
  std::string others;
  for (const auto& [name, member] : members) {
    const bool is_only_brought =
        member.is_needed && (knowledge.software().is_supplier(name) || cuda_major_in_name(name));
    if (is_only_brought && !member.is_fixed) continue;
    (knowledge.catalogue().built_packages.contains(name) ? frameworks : others) +=
        name + (member.extra.empty() ? "" : "[" + member.extra + "]") +
        (member.is_fixed ? "==" + member.package.version : "") + "\n";
  }
  return frameworks + others;
}

Texts BaseEnvironment::paths_of(const Member& member) const {
  static const RE2 kLine(R"re("?(.*?)"?,[^,]*,\d*\s*)re");
  Texts paths = {member.metadata};
  const std::string record = disk->tree().text(member.metadata + "/RECORD").value_or("");
  for (const std::string_view line : split(record, '\n')) {
    std::string name;
    if (!RE2::FullMatch(std::string(line), kLine, &name)) continue;
    paths.push_back(tidy_path(join_path(site, name)));
    // NVIDIA's wheels share their folder, and some of them list its __init__.py.
    if (matches_path("*/__init__.py", name) && !disk->software().is_supplier(member.package.name))
      paths.push_back(parent_path(paths.back()));
  }
  return paths;
}

}  // namespace kernfit::subjects
