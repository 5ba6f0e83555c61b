#include "subjects/container/manifest.h"

#include <set>

#include "base/re2_text.h"
#include "base/secrets/secrets.h"
#include "base/text.h"
#include "io/bounded_json.h"
#include "io/digest.h"
#include "io/tree.h"

namespace kernfit::subjects {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t kHexDigits = 64;

template <class Read>
ContainerImage with_json_errors(Read read) {
  try {
    return read();
  } catch (const io::Json::exception& error) {
    throw ReadError("corrupt: its manifest or configuration is not valid: " +
                    io::describe_json_error(error));
  }
}

io::Json parse_document(const std::string& text) {
  if (text.size() > 8 * kMiB) throw TooLarge("its manifest or configuration is over 8 MiB");
  return io::parse_json(text);
}

// Linux cannot mount more layers than this as one file system.
void require_few_layers(std::size_t count) {
  constexpr std::size_t kMostLayers = 500;
  if (count > kMostLayers) throw TooLarge("it has over 500 layers");
}

// Builders often write null for an empty value, so null counts as absent.
template <class Value>
Value value_of(const io::Json& object, const char* key) {
  return object.is_object() && object.contains(key) && !object.at(key).is_null()
             ? object.at(key).get<Value>()
             : Value();
}

std::string platform_of(const io::Json& object) {
  const auto os = value_of<std::string>(object, "os");
  return os.empty() ? "" : os + "/" + value_of<std::string>(object, "architecture");
}

// Turns a step of the image's history back into a Dockerfile instruction. The build arguments that
// precede the command are dropped, since they may be secrets.
std::string tidy_instruction(std::string text) {
  const std::size_t shell = text.find("/bin/sh -c ");
  if (shell != std::string::npos)
    text = "RUN " + text.substr(shell + std::string_view("/bin/sh -c ").size());
  if (text.starts_with("RUN |") || text.starts_with("|")) {
    std::vector<std::string_view> words = split(text, ' ');
    const auto first = std::find_if(words.begin() + (text[0] == '|' ? 1 : 2), words.end(),
                                    [](std::string_view word) { return !contains(word, "="); });
    text = "RUN " + join(Texts(first, words.end()), " ");
  }
  text = replace_all(replace_all(text, "RUN #(nop) ", ""), " # buildkit", "");
  Texts words;
  text = replace_all(replace_all(text, "\n", " "), "\t", " ");
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  // Reports show only its start.
  text = join(words, " ").substr(0, 8 * kKiB);
  return without_spans(text, find_likely_secrets(text));
}

Layer layer_in(const std::shared_ptr<const Store>& store, const std::string& name,
               std::string digest) {
  require_digest_form(digest);
  return {std::move(digest), "", store->stamp(name), false,
          [store, name] { return store->open(name); }};
}

void apply_configuration(const io::Json& whole, const ImageChoice& choice, ContainerImage& image) {
  const std::string platform = platform_of(whole);
  if (choice.is_platform_named && !platform.empty() && platform != choice.platform.str())
    throw ReadError("it is for " + platform + ", not for " + choice.platform.str());
  const auto settings = value_of<io::Json>(whole, "config");
  image.variables = value_of<Texts>(settings, "Env");
  image.command = value_of<Texts>(settings, "Entrypoint");
  for (std::string& word : value_of<Texts>(settings, "Cmd"))
    image.command.push_back(std::move(word));
  if (const auto folder = value_of<std::string>(settings, "WorkingDir"); !folder.empty())
    image.folder = folder;
  // Linux refuses to start a program with a variable longer than this.
  const auto is_too_long = [](const std::string& text) { return text.size() > 128 * kKiB; };
  if (std::ranges::any_of(image.variables, is_too_long) || is_too_long(image.folder))
    throw TooLarge("one of its variables, or its working folder, is over 128 KiB");

  const auto stated = value_of<Texts>(value_of<io::Json>(whole, "rootfs"), "diff_ids");
  if (stated.size() != image.layers.size()) {
    throw ReadError("a layer is missing: the configuration lists " +
                    counted(stated.size(), "layer") + ", and the manifest " +
                    std::to_string(image.layers.size()));
  }
  Texts steps;
  for (const io::Json& step : value_of<io::Json>(whole, "history")) {
    if (!value_of<bool>(step, "empty_layer"))
      steps.push_back(value_of<std::string>(step, "created_by"));
  }
  for (std::size_t i = 0; i < steps.size() && steps.size() == image.layers.size(); ++i)
    image.layers[i].instruction = tidy_instruction(steps[i]);
}

bool has_name(const std::string& name, const std::string& wanted) {
  return name == wanted || name == wanted + ":latest" || name.ends_with("/" + wanted) ||
         name.ends_with(":" + wanted) || name.ends_with("/" + wanted + ":latest");
}

[[noreturn]] void ask_for_tag(const Texts& names, const std::string& tag) {
  constexpr std::size_t kNamesShown = 8;
  throw ReadError(
      (tag.empty()
           ? "it holds several images; name one, as in oci:PATH:TAG or docker-archive:PATH:TAG"
           : "it has no image named " + tag) +
      (names.empty() ? "" : ". There are " + join_at_most(names, kNamesShown)));
}

std::string choose_manifest(const io::Json& list, const ImageChoice& choice) {
  Texts names;
  Texts platforms;
  std::set<std::string> fitting;
  Texts named;
  for (const io::Json& entry : list) {
    const auto notes = value_of<io::Json>(entry, "annotations");
    const auto name = value_of<std::string>(notes, "org.opencontainers.image.ref.name");
    const std::string platform = platform_of(value_of<io::Json>(entry, "platform"));
    if (!name.empty()) names.push_back(name);
    const bool is_named =
        choice.tag.empty() || has_name(name, choice.tag) ||
        has_name(value_of<std::string>(notes, "io.containerd.image.name"), choice.tag);
    // BuildKit lists attestations as images for the platform unknown/unknown.
    if (!is_named || platform == "unknown/unknown") continue;
    const std::string digest = entry.at("digest");
    named.push_back(digest);
    platforms.push_back(platform);
    const bool is_variant = !platform.empty() && name.empty() && !fitting.empty();
    if ((platform.empty() || platform == choice.platform.str()) && !is_variant)
      fitting.insert(digest);
  }
  if (fitting.size() == 1) return *fitting.begin();
  if (named.size() == 1 && !choice.is_platform_named) return named.front();
  if (fitting.empty() && !named.empty())
    throw ReadError("it has no image for " + choice.platform.str() + "; choose " +
                    join(platforms, " or ") + " with --platform");
  ask_for_tag(names, list.empty() ? "at all" : choice.tag);
}

// The digest that a file's name states, as in blobs/sha256/HEX, HEX.json and HEX.tar.gz.
std::string digest_in_name(const std::string& path) {
  std::string_view name = file_name(path);
  if (name.starts_with("sha256:")) name.remove_prefix(name.find(':') + 1);
  name = name.substr(0, name.find('.'));
  if (name.size() == 2 * kHexDigits) return "sha512:" + std::string(name);
  return name.size() == kHexDigits ? "sha256:" + std::string(name) : "";
}

}  // namespace

std::string Store::text(const std::string& name) const {
  const std::shared_ptr<const io::ByteSource> source = open(name);
  if (source->size() > io::kLargestText) throw TooLarge(name + " is over 32 MiB");
  return source->head(source->size());
}

std::string Store::manifest(const std::string& digest) const {
  return text(digest);
}

void require_digest_form(const std::string& digest) {
  static const RE2 kDigest("sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}");
  if (!RE2::FullMatch(digest, kDigest))
    throw ReadError("\"" + digest + "\" is not a SHA-256 or SHA-512 digest");
}

void require_digest(std::string_view bytes, const std::string& digest) {
  const std::string found = digest.starts_with("sha512:")
                                ? "sha512:" + io::to_hex(io::sha512(bytes))
                                : "sha256:" + io::to_hex(io::sha256(bytes));
  if (found != digest) throw ReadError("corrupt: the content of " + digest + " has another digest");
}

ContainerImage read_oci_image(const std::shared_ptr<const Store>& store, const std::string& top,
                              const ImageChoice& choice) {
  return with_json_errors([&] {
    constexpr int kDeepest = 8;
    io::Json manifest = parse_document(top);
    ImageChoice rest = choice;
    for (int depth = 0; manifest.contains("manifests"); ++depth) {
      if (depth == kDeepest) throw TooLarge("over 8 indexes lead to each other");
      const std::string digest = choose_manifest(manifest.at("manifests"), rest);
      require_digest_form(digest);
      const std::string text = store->manifest(digest);
      require_digest(text, digest);
      manifest = parse_document(text);
      rest.tag.clear();
    }
    if (!manifest.contains("layers"))
      throw ReadError("its manifest is of a kind that lists no layers");
    require_few_layers(manifest.at("layers").size());
    ContainerImage image;
    for (const io::Json& layer : manifest.at("layers"))
      image.layers.push_back(layer_in(store, layer.at("digest"), layer.at("digest")));
    const std::string digest = manifest.at("config").at("digest");
    require_digest_form(digest);
    const std::string settings = store->text(digest);
    require_digest(settings, digest);
    apply_configuration(parse_document(settings), choice, image);
    return image;
  });
}

ContainerImage read_saved_image(const std::shared_ptr<const Store>& store, const std::string& list,
                                const ImageChoice& choice) {
  return with_json_errors([&] {
    const io::Json entries = parse_document(list);
    const io::Json* chosen = choice.tag.empty() && entries.size() == 1 ? &entries.at(0) : nullptr;
    Texts names;
    for (const io::Json& entry : entries) {
      for (const std::string& name : value_of<Texts>(entry, "RepoTags")) {
        names.push_back(name);
        if (!choice.tag.empty() && has_name(name, choice.tag)) chosen = &entry;
      }
    }
    if (chosen == nullptr) ask_for_tag(names, choice.tag);
    const std::string path = chosen->at("Config");
    const std::string text = store->text("/" + path);
    if (!digest_in_name(path).empty()) require_digest(text, digest_in_name(path));
    const io::Json settings = parse_document(text);
    const auto layers = value_of<Texts>(*chosen, "Layers");
    require_few_layers(layers.size());
    ContainerImage image;
    for (const std::string& name : layers) {
      // An uncompressed layer whose name states no digest has the one in the configuration.
      std::string digest = digest_in_name(name);
      if (digest.empty()) digest = settings.at("rootfs").at("diff_ids").at(image.layers.size());
      image.layers.push_back(layer_in(store, "/" + name, digest));
    }
    apply_configuration(settings, choice, image);
    return image;
  });
}

}  // namespace kernfit::subjects
