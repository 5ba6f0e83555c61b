#include "remedy/side_effects.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "remedy/edits/project_text.h"
#include "remedy/edits/torch_needs.h"
#include "remedy/other_pins.h"
#include "rules/context.h"
#include "subjects/project/images.h"
#include "subjects/project/resolve.h"
#include "subjects/project/versions.h"

namespace kernfit::remedy {
namespace {

// A package whose build has changed.
struct BuildChange {
  Build old;
  Build fresh;
  bool was_pinned = false;  // to that release

  bool is_other_release() const { return release_of(old.version) != release_of(fresh.version); }
  // As from 0.4.26 to 0.6.0.
  bool is_other_series() const {
    const auto series_of = [](const Build& build) {
      std::vector<int> parts = release_of(build.version).parts;
      parts.resize(2);
      return parts;
    };
    return series_of(old) != series_of(fresh);
  }
};

// A declaration, before and after the edits.
struct Revision {
  const subjects::Declaration& old;
  const subjects::Declaration& fresh;
  std::vector<BuildChange> changes;
  std::string lost;  // a package that is no longer installed
};

// tensorflow-gpu may become tensorflow, and cupy-cuda101 cupy-cuda111.
std::string_view family_of(std::string_view name) {
  return name.substr(0, name.find('-'));
}

Revision compare_builds(const subjects::Declaration& old, const subjects::Declaration& fresh,
                        const subjects::ProjectOptions& options, const Knowledge& knowledge) {
  Revision revision{old, fresh, {}, {}};
  const std::vector<subjects::Resolved> now = subjects::resolve(fresh, options, knowledge);
  for (const subjects::Resolved& was : subjects::resolve(old, options, knowledge)) {
    const subjects::Resolved* is = find_first(now, [&](const auto& each) {
      return each.name == was.name && each.pythons == was.pythons;
    });
    if (is == nullptr)
      is = find_first(
          now, [&](const auto& each) { return family_of(each.name) == family_of(was.name); });
    if (is == nullptr) {
      revision.lost = was.name;
    } else if (was.build && is->build && !was.build->is_same_as(*is->build)) {
      revision.changes.push_back({*was.build, *is->build, !was.version.empty()});
    }
  }
  return revision;
}

std::vector<Revision> revisions_of(const subjects::Project& after, const subjects::Project& before,
                                   const Knowledge& knowledge) {
  std::map<std::string_view, const subjects::Declaration*> by_path;
  for (const subjects::Declaration& each : before.declarations) by_path[each.path] = &each;
  std::vector<Revision> revisions;
  for (const subjects::Declaration& each : after.declarations) {
    if (each.counts && by_path.contains(each.path))
      revisions.push_back(compare_builds(*by_path.at(each.path), each, after.options, knowledge));
  }
  return revisions;
}

// The pins of packages that are compiled against the framework, or that pin it themselves.
std::vector<WrittenPin> bound_pins(const BuildChange& change, const SourceFiles& files) {
  static const RE2 kToTorch(pin_pattern(
      "torch(?:text|data|codec|ao|rec|vision|audio)|torch-(?:scatter|sparse|cluster|spline-conv|"
      "tensorrt|xla)|pyg-lib|xformers|vllm|sglang|flash-attn|mmcv|mmcv-full|pytorch3d|detectron2|"
      "dgl|fbgemm-gpu|fastai|functorch|autoawq|natten|kaolin"));
  static const RE2 kToTensorflow(pin_pattern(
      "keras|tf-keras|tensorboard|tensorflow-(?:estimator|text|addons|io)|protobuf|numpy"));
  static const RE2 kToJax(pin_pattern("numpy|scipy|ml-dtypes"));
  static const RE2 kWithLocalVersion(
      R"((?m)(?:^|[\s"'\[,])([\w.-]+)==[\w.]+\+\w*(?:cu|pt|torch)\d)");
  std::vector<WrittenPin> pins;
  if (change.fresh.package == "torch") {
    pins = find_pins(files, kToTorch);
    for (WrittenPin& pin : find_pins(files, kWithLocalVersion)) {
      if (pin.name != "torch" && pin.name != "jaxlib") pins.push_back(std::move(pin));
    }
  }
  if (change.fresh.package.starts_with("tensorflow") && change.is_other_release())
    pins = find_pins(files, kToTensorflow);
  if (change.fresh.package == "jaxlib" && change.is_other_series()) pins = find_pins(files, kToJax);
  std::erase_if(pins, [&](const WrittenPin& pin) {
    const bool is_companion = pin.name == "torchvision" || pin.name == "torchaudio";
    if (is_companion && !change.fresh.companion(pin.name).empty()) return true;
    return !pin.has_ceiling() && !(is_companion || pin.name == "torchtext");
  });
  return pins;
}

// Whether the pin cannot be installed, or cannot be imported, beside the new build.
bool rules_out(const WrittenPin& pin, const BuildChange& change) {
  static const RE2 kTorch(R"(\+.*(?:pt|torch)\d)");
  static const RE2 kCuda(R"(\+.*cu(\d+))");
  const std::string specifier(pin.specifier.text());
  int cuda = 0;
  const auto is_for = [&](const Build& build) {
    return build.cuda && (cuda == build.cuda->major || cuda == build.cuda->packed());
  };
  if (RE2::PartialMatch(specifier, kCuda, &cuda) && is_for(change.old) && !is_for(change.fresh))
    return true;
  const bool pins_torch = pin.name == "torchtext" || pin.name == "vllm";
  return change.is_other_release() && (RE2::PartialMatch(specifier, kTorch) ||
                                       (pins_torch && !subjects::exact_version(specifier).empty()));
}

// A README has more commands than those of its way to install, as for an optional environment.
bool is_installed_by(const subjects::Declaration& declaration, const WrittenPin& pin) {
  if (declaration.kind != subjects::DeclarationKind::kReadme ||
      pin.whole.file->path != declaration.path)
    return true;
  return std::ranges::any_of(declaration.installs, [&](const subjects::InstallerRun& run) {
    return std::ranges::count(run.requirements, pin.place(), &subjects::Wanted::place) > 0;
  });
}

std::string obstacle_in(const Revision& revision, const subjects::Project& before) {
  const subjects::Declaration& old = revision.old;
  const subjects::Declaration& fresh = revision.fresh;
  const std::string shown = before.sources.shown(old.path);
  if (!revision.lost.empty())
    return fmt::format("after the edit, {} would no longer install {}", shown, revision.lost);
  if (fresh.pins.size() < old.pins.size() || fresh.image.empty() != old.image.empty())
    return fmt::format("after the edit, {} would lack a package or its image", shown);
  if (fresh.image.str() != old.image.str() && contains(fresh.image.str(), "@"))
    return "the digest at " + fresh.image.place().str() + " would keep the old image";
  for (const BuildChange& change : revision.changes) {
    for (const WrittenPin& pin : bound_pins(change, files_of(old, before))) {
      // The resolver can move any pin but that of a build from elsewhere.
      const bool can_move =
          !before.options.trial.path.empty() && !contains(pin.specifier.text(), "+");
      if (!can_move && rules_out(pin, change) && is_installed_by(old, pin) &&
          !is_for_other_platform(pin.whole, before))
        return fmt::format("{} goes only with {}, and must move with it", pin.str(),
                           change.old.str());
    }
  }
  return "";
}

class DoubtSearch {
 public:
  DoubtSearch(const Revision& revision, const subjects::Project& after, const Knowledge& knowledge,
              std::vector<Finding>& doubts)
      : revision_(revision),
        after_(after),
        knowledge_(knowledge),
        files_(files_of(revision.fresh, after)),
        old_cuda_(subjects::identify_image(revision.old.image, knowledge).cuda),
        cuda_(subjects::identify_image(revision.fresh.image, knowledge).cuda),
        doubts_(doubts) {}

  void run(bool is_resolved) {
    for (const BuildChange& change : revision_.changes) {
      if (change.fresh.cuda && change.old.cuda != change.fresh.cuda)
        weigh_toolkits(*change.fresh.cuda);
      weigh_rewrite(change);
      if (is_resolved) continue;
      weigh_pins(change);
      weigh_readme(change.fresh);
      if (change.fresh.package == "torch") weigh_torch_needs(change);
      if (!change.is_other_release()) continue;
      weigh_unknown_pins(change.fresh);
      weigh_python(change);
    }
    if (!cuda_ || !old_cuda_ || cuda_ == old_cuda_) return;
    weigh_toolkits(*cuda_);
    const subjects::Declaration& fresh = revision_.fresh;
    if (!is_resolved && cuda_->major != old_cuda_->major && fresh.steps > 0 && fresh.pins.empty() &&
        revision_.changes.empty())
      add(fresh.image.place(), fmt::format("what is installed may need CUDA {}", old_cuda_->major),
          "the packages' own needs are not known, and they may load the image's libraries",
          "see which CUDA they are built for; a newer driver needs no other image");
  }

 private:
  bool is_doubted(const Location& place) const {
    return std::ranges::count(doubts_, place, &Finding::where) > 0;
  }

  void add(const Location& place, const std::string& summary, const std::string& why,
           const std::string& fix) {
    if (is_doubted(place)) return;
    Finding& doubt = doubts_.emplace_back(
        rules::make_finding(Cause::kNotChecked, Verdict::kUnknown, summary, place));
    doubt.basis = Basis::kDeclared;
    doubt.evidence = {{"why", why}};
    doubt.fixes = {manual(fix)};
  }

  void add_pin(const WrittenPin& pin, const Build& build, const std::string& why) {
    if (is_for_other_platform(pin.whole, after_) || !is_installed_by(revision_.fresh, pin)) return;
    add(pin.place(),
        fmt::format("{} may not go with {}", subjects::Traced(pin.whole).shown(), build.str()), why,
        "take a release of it that does, and install to see");
  }

  void weigh_rewrite(const BuildChange& change) {
    const auto is_first_major = [](const Build& each) { return each.version.starts_with("1."); };
    if (family_of(change.fresh.package) == "tensorflow" && is_first_major(change.old) &&
        !is_first_major(change.fresh))
      add(after_.sources.shown(revision_.fresh.path), "the code is written for TensorFlow 1",
          "TensorFlow 2 has neither tf.Session nor tf.contrib",
          "port it, as with tf_upgrade_v2, or take NVIDIA's build of TensorFlow 1.15");
  }

  void weigh_pins(const BuildChange& change) {
    if (!change.is_other_release() && change.old.cuda && change.fresh.cuda &&
        change.old.cuda->major == change.fresh.cuda->major)
      return;
    for (const WrittenPin& pin : bound_pins(change, files_))
      add_pin(pin, change.fresh,
              fmt::format("its releases are bound to those of {}", change.fresh.package));
  }

  void weigh_unknown_pins(const Build& build) {
    constexpr std::size_t kMostNamed = 8;
    std::vector<WrittenPin> pins = find_unknown_pins(revision_.fresh, after_, knowledge_);
    std::erase_if(pins, [&](const WrittenPin& pin) { return is_doubted(pin.place()); });
    if (pins.empty()) return;
    Texts names;
    for (const WrittenPin& pin : pins)
      names.push_back(subjects::Traced(subjects::SourceSpan{pin.whole.file, pin.whole.begin,
                                                            pin.specifier.begin})
                          .trimmed()
                          .shown());
    add(pins.front().place(), "other pins may not go with " + build.str(),
        "kernfit does not know the needs of " + join_at_most(names, kMostNamed),
        "install to see, and take releases of them that go with it");
  }

  // Whoever runs the project now has a Python that the old build has a wheel for.
  void weigh_python(const BuildChange& change) {
    const Build& old = change.old;
    const Build& build = change.fresh;
    if (!change.was_pinned || !after_.options.stated_python(revision_.fresh).parts.empty() ||
        old.python_to.parts.empty() || build.python_from.parts.empty() ||
        !is_older(old.python_to, build.python_from))
      return;
    add(after_.sources.shown(revision_.fresh.path), build.str() + " needs a newer Python",
        fmt::format("{} has no wheel after Python {}, and the project may be bound to that too",
                    old.str(), old.python_to.str()),
        fmt::format("install with Python {} to {}, and see whether the other packages follow",
                    build.python_from.str(), build.python_to.str()));
  }

  void weigh_torch_needs(const BuildChange& change) {
    static const RE2 kLibraries(pin_pattern(R"(triton|nvidia(?:-\w+)+|cuda-(?:toolkit|bindings))"));
    static const RE2 kNumpy(pin_pattern("numpy"));
    const Build& build = change.fresh;
    if (!build.channel.empty() || revision_.fresh.pins.empty()) return;
    for (const WrittenPin& pin : unmet_torch_needs(build, files_))
      add_pin(pin, build, "that torch asks for another version of it");
    for (const WrittenPin& pin : find_pins(files_, kLibraries)) {
      const bool may_be_set = is_set_by_torch(pin.name, build) || pin.name.starts_with("cuda-");
      if (may_be_set && pin.has_ceiling() && (pin.name != "triton" || change.is_other_release()))
        add_pin(pin, build, "torch asks for a version of its own");
    }
    const auto knows_numpy_2 = [](const Build& each) {
      return !is_older(release_of(each.version), {{2, 3}});
    };
    const auto is_before_2 = [](const WrittenPin& pin) {
      const std::string_view text = pin.specifier.text();
      return pin.has_ceiling() && !subjects::admits(text, "2.0.0") && !contains(text, "=2");
    };
    if (knows_numpy_2(change.old) && !knows_numpy_2(build) &&
        std::ranges::none_of(find_pins(files_, kNumpy), is_before_2))
      add(after_.sources.shown(revision_.fresh.path), build.str() + " may meet NumPy 2",
          "it was built for NumPy 1, and nothing pins that", "ask for numpy<2 too");
  }

  // A compiler from conda, or a package from apt, that stays with its release.
  void weigh_toolkits(ToolkitVersion cuda) {
    static const RE2 kToolkit(
        R"((?m)(?:^|[\s"':,\[])((?:\S*label/cuda-|(?:cuda(?:-toolkit|-nvcc|-compiler)?|cudatoolkit-dev)==?|lib[\w.-]+=\S+\+cuda)\d+\.\d+))");
    for (const subjects::SourceSpan& span : find_in_code(files_, kToolkit)) {
      const std::string_view text = span.text();
      const std::string_view release = text.substr(text.find_last_not_of("0123456789.") + 1);
      // An apt package of NVIDIA's serves a whole major release.
      const bool fits = text.starts_with("lib")
                            ? release.starts_with(std::to_string(cuda.major) + ".")
                            : release == cuda.str();
      if (!fits)
        add(span.file->place(span.begin), fmt::format("CUDA {} is still installed", release),
            "the fix moves to CUDA " + cuda.str() + ", and this does not move with it",
            "change it to CUDA " + cuda.str() + " too");
    }
  }

  void weigh_readme(const Build& build) {
    static const RE2 kPython(R"(create\b.*\bpython==?(3\.\d+))");
    const subjects::SourceFile* readme = text_file(
        subjects::resolve_path(subjects::folder_of(revision_.fresh.path), "README.md"), after_);
    if (readme == nullptr || !after_.options.stated_python(revision_.fresh).parts.empty()) return;
    for (const subjects::SourceSpan& span : find_in_code({readme}, kPython)) {
      if (!build.has_wheel_for(release_of(span.text())))
        add(readme->place(span.begin),
            fmt::format("{} has no wheel for Python {}", build.str(), span.text()),
            "the README makes an environment with that Python",
            fmt::format("use Python {} to {}", build.python_from.str(), build.python_to.str()));
    }
  }

  const Revision& revision_;
  const subjects::Project& after_;
  const Knowledge& knowledge_;
  SourceFiles files_;
  std::optional<ToolkitVersion> old_cuda_;  // the image's
  std::optional<ToolkitVersion> cuda_;
  std::vector<Finding>& doubts_;
};

}  // namespace

std::string find_obstacle_to(const subjects::Project& after, const subjects::Project& before,
                             const Knowledge& knowledge) {
  for (const Revision& revision : revisions_of(after, before, knowledge)) {
    if (std::string obstacle = obstacle_in(revision, before); !obstacle.empty()) return obstacle;
  }
  return "";
}

bool keeps_builds(const subjects::Project& after, const subjects::Project& before,
                  const Knowledge& knowledge) {
  return std::ranges::all_of(revisions_of(after, before, knowledge), [](const Revision& each) {
    return each.changes.empty() && each.lost.empty() &&
           each.old.image.str() == each.fresh.image.str();
  });
}

std::vector<Finding> doubts_about(const subjects::Project& after, const subjects::Project& before,
                                  bool is_resolved, const Knowledge& knowledge) {
  std::vector<Finding> doubts;
  for (const Revision& revision : revisions_of(after, before, knowledge)) {
    if (!revision.changes.empty() || revision.old.image.str() != revision.fresh.image.str())
      DoubtSearch(revision, after, knowledge, doubts).run(is_resolved);
  }
  return doubts;
}

}  // namespace kernfit::remedy
