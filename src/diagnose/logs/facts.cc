#include "diagnose/logs/facts.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "diagnose/logs/gpu_mentions.h"
#include "diagnose/logs/python_paths.h"
#include "knowledge/gpu_names.h"

namespace kernfit::diagnose {
namespace {

// "12.1.105", "12010" or "121".
std::optional<ToolkitVersion> cuda_in(std::string_view text) {
  constexpr int kOldestMajor = 5;
  constexpr int kNewestMajor = 29;
  const std::vector<int> parts = release_of(text).parts;
  if (parts.empty()) return std::nullopt;
  ToolkitVersion cuda{parts[0], parts.size() > 1 ? parts[1] : 0};
  if (parts.size() == 1 && parts[0] >= 1000) {
    cuda = {parts[0] / 1000, parts[0] % 1000 / 10};
  } else if (parts.size() == 1 && parts[0] > kNewestMajor) {
    cuda = ToolkitVersion::from_packed(parts[0]);
  }
  const bool is_real = cuda.major >= kOldestMajor && cuda.major <= kNewestMajor && cuda.minor <= 9;
  return is_real ? std::optional(cuda) : std::nullopt;
}

// "sm_86", "8.6", "86", "(8, 6)", "860", or TensorRT's "0x806".
std::optional<Arch> arch_in(std::string text) {
  static const RE2 kHex(R"(0x([0-9a-c])0(\d))");
  static const RE2 kPair(R"((\d+)[.,\s]\D*(\d))");
  static const RE2 kPacked(R"((\d{2,4})([af]?))");
  text = to_lower(text);
  Capability capability;
  std::string suffix;
  int packed = 0;
  if (RE2::PartialMatch(text, kHex, RE2::Hex(&capability.major), &capability.minor) ||
      RE2::PartialMatch(text, kPair, &capability.major, &capability.minor)) {
    return Arch{capability};
  }
  if (!RE2::PartialMatch(text, kPacked, &packed, &suffix)) return std::nullopt;
  constexpr int kTimesTenFrom = 200;
  return Arch::parse("sm_" + std::to_string(packed < kTimesTenFrom ? packed : packed / 10) +
                     suffix);
}

// "12.5 GiB", or a number of bytes.
std::optional<double> bytes_in(std::string_view text) {
  static const RE2 kSize(R"(([\d.]+)\s?([kmgtpe]?).*)");
  double number = 0;
  std::string unit;
  if (!RE2::FullMatch(replace_all(to_lower(text), ",", ""), kSize, &number, &unit))
    return std::nullopt;
  for (std::size_t power = unit.empty() ? 0 : std::string_view("kmgtpe").find(unit) + 1; power > 0;
       --power)
    number *= 1024;
  return number;
}

template <class Value>
void settle(std::optional<Value>& fact, const std::optional<Value>& value) {
  if (!fact) fact = value;
}

class FactReader {
 public:
  FactReader(const LogText& log, const Knowledge& knowledge, Observations& observations)
      : log_(log), knowledge_(knowledge), seen_(observations) {}

  // A number in the log is used once, by the first match that includes it.
  void read(const Match& match, const FactRow* row) {
    std::map<std::string, std::string> values;
    for (const auto& [name, span] : match.values) {
      const bool is_number = log_.at(span).find_first_of("0123456789") != std::string::npos;
      if (!is_number || claimed_.insert(span.begin).second) values[name] = log_.at(span);
    }
    if (row != nullptr && row->is_typed && is_hypothetical(log_, match.span)) return;
    if (row != nullptr && !row->clue.empty() && !seen_.has(row->clue)) read_clue(row->clue, match);
    for (const auto& [name, text] : values) {
      read_version(name, text);
      read_architecture(name, text);
      read_memory(name, text);
    }
    if (match.values.contains("user")) seen_.user_names.emplace(log_.at(match.values.at("user")));
    if (match.values.contains("host")) seen_.host_names.emplace(log_.at(match.values.at("host")));
    if (match.values.contains("version") && !values.contains("version")) return;
    if (row != nullptr && !row->package.empty()) {
      read_package(row->package, values["version"], values["build"]);
    } else if (values.contains("torch_cuda")) {
      read_package("torch", "", "cuda" + values["torch_cuda"]);
    }
  }

  void read_python(const PythonPaths& paths) {
    seen_.python = paths.python;
    if (!paths.version.empty()) read_package("python", paths.version, "");
  }

 private:
  void read_clue(const std::string& clue, const Match& match) {
    seen_.clues[clue] = log_.quote(match.span);
    for (const auto& [name, span] : match.values)
      seen_.clue_values.try_emplace(name, log_.at(span));
  }

  void read_version(const std::string& name, const std::string& text) {
    constexpr int kOldestBranch = 300;
    std::optional<DriverVersion> driver = DriverVersion::parse(text);
    if (driver && driver->branch() < kOldestBranch) driver.reset();
    std::optional<DriverVersion>& known = seen_.machine.driver;
    const bool is_more_exact = !known || (driver && text.starts_with(known->str() + "."));
    if (name == "driver" && is_more_exact) known = driver;
    if (name == "kernel_driver") settle(seen_.machine.kernel_driver, driver);
    if (name == "driver_cuda") settle(seen_.machine.driver_cuda, cuda_in(text));
    if (name == "toolkit") settle(seen_.toolkit, cuda_in(text));
    if (name == "runtime") settle(seen_.runtime, cuda_in(text));
    // People often quote nvidia-smi's CUDA version as their toolkit's, so that one is ignored.
    if (name == "typed_cuda" && cuda_in(text) != seen_.machine.driver_cuda)
      settle(seen_.typed_cuda, cuda_in(text));
  }

  void add_gpu(Target gpu) {
    const Architecture* architecture = knowledge_.architecture(*gpu.capability);
    const bool is_real =
        architecture != nullptr || (gpu.capability > knowledge_.architectures().back().capability &&
                                    gpu.capability->major < 20);
    if (architecture != nullptr) gpu.capability = architecture->capability;
    const auto is_same = [&](const Target& each) { return each.capability == gpu.capability; };
    if (is_real && find_first(seen_.gpus, is_same) == nullptr) seen_.gpus.push_back(std::move(gpu));
  }

  void read_architecture(const std::string& name, const std::string& text) {
    if (name == "arch") settle(seen_.compiled_for, arch_in(text));
    if (const std::optional<Arch> arch = name == "capability" ? arch_in(text) : std::nullopt) {
      Target gpu;
      gpu.capability = arch->capability;
      add_gpu(gpu);
    }
    if (const Gpu* row = name == "pci_id" ? knowledge_.gpu_with_pci_id(to_lower(text)) : nullptr)
      add_gpu(target_for(*row, row->name));
    if (name != "archs" || !seen_.archs.empty()) return;
    static const RE2 kItem(R"(((?:compute_)?\d[\d.]*[af]?))");
    re2::StringPiece rest(text);
    for (std::string item; RE2::FindAndConsume(&rest, kItem, &item);) {
      const std::optional<Arch> arch = arch_in(item);
      if (arch && !item.starts_with("compute")) seen_.archs.push_back(*arch);
    }
  }

  void read_memory(const std::string& name, const std::string& text) {
    MemoryFigures& memory = seen_.memory;
    const std::map<std::string_view, std::optional<double>*> figures = {{"total", &memory.total},
                                                                        {"used", &memory.used},
                                                                        {"free", &memory.free},
                                                                        {"own", &memory.own},
                                                                        {"wanted", &memory.wanted}};
    if (figures.contains(name)) settle(*figures.at(name), bytes_in(text));
  }

  // `build` is conda's build string, or other words about the build.
  void read_package(const std::string& name, const std::string& version, const std::string& build) {
    static const RE2 kCuda(R"((?i)cu(?:da)?\s?(\d+(?:\.\d)?))");
    static const RE2 kWithoutCuda("(?i)cpu|none");
    if (seen_.package(name) == nullptr) seen_.packages.emplace_back().package.name = name;
    LoggedPackage& logged =
        *find_first(seen_.packages, [&](const auto& each) { return each.package.name == name; });
    Package& package = logged.package;
    if (package.version.empty()) package.version = version;
    // A bug report may mention several versions that were tried. The first one is kept.
    if (!version.empty() && release_of(version) != release_of(package.version)) return;
    const std::string words = version + " " + build;
    std::string cuda;
    if (!logged.cuda && !logged.lacks_cuda) {
      if (RE2::PartialMatch(words, kCuda, &cuda)) logged.cuda = cuda_in(cuda);
      logged.lacks_cuda = !logged.cuda && RE2::PartialMatch(words, kWithoutCuda);
    }
    if (package.installer == Installer::kNone) package.installer = Installer::kPip;
    if (contains(build, "_")) package.installer = Installer::kConda;
  }

  const LogText& log_;
  const Knowledge& knowledge_;
  Observations& seen_;
  std::set<std::size_t> claimed_;
};

// A folder of packages shows the system better than any word does.
void complete_machine(std::optional<bool> has_windows_paths, Observations& seen) {
  Target& machine = seen.machine;
  if (!machine.driver) machine.driver = machine.kernel_driver;
  machine.driver_sees_gpu = seen.has("gpu-listed");
  if (has_windows_paths.value_or(seen.has("windows") && !seen.has("wsl") &&
                                 !seen.has("container"))) {
    machine.platform = Platform{"windows", "amd64"};
  } else if (seen.has("arm")) {
    machine.platform = Platform{"linux", "arm64"};
  }
  if (seen.memory.total)
    machine.memory_mib = static_cast<int>(std::min(*seen.memory.total / (1 << 20), 1e9));
}

}  // namespace

void read_facts(const LogText& log, const std::vector<Match>& in_messages,
                const Knowledge& knowledge, Observations& observations) {
  const Messages& messages = knowledge.messages();
  FactReader reader(log, knowledge, observations);
  for (const Match& match : in_messages) reader.read(match, nullptr);
  std::vector<const Texts*> rows;
  rows.reserve(messages.facts.size());
  for (const FactRow& row : messages.facts) rows.push_back(&row.templates);
  std::vector<Match> matches = search(log, rows, messages);
  std::ranges::stable_sort(matches, {}, &Match::row);
  for (const Match& match : matches) reader.read(match, &messages.facts[match.row]);
  read_gpu_mentions(log, knowledge, observations);
  const PythonPaths paths = read_python_paths(log);
  reader.read_python(paths);
  complete_machine(paths.is_windows, observations);
}

}  // namespace kernfit::diagnose
