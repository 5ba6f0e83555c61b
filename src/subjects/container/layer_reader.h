// Reads a layer in one pass, checks its digest, and keeps its facts in a cache by that digest.
#pragma once

#include "io/cache.h"
#include "subjects/container/image.h"
#include "subjects/container/layer_facts.h"

namespace kernfit::subjects {

class LayerReader {
 public:
  LayerReader(formats::Depth depth, const os::Environment& variables, const Knowledge& knowledge);

  // Several threads, and several kernfits, may read at once. Throws ReadError.
  std::unique_ptr<LayerFacts> read(const Layer& layer) const;

 private:
  std::unique_ptr<LayerFacts> read_cached(const Layer& layer, const std::string& path) const;
  void scan(const Layer& layer, io::TemporaryFile& file) const;

  formats::Depth depth_;
  const Knowledge& knowledge_;
  std::string temporary_folder_;
  io::Cache cache_;
};

}  // namespace kernfit::subjects
