// A reuse history as a graph: which fragments took over the rows of which.
#pragma once

#include <cstdint>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "core/index/reuse_history.h"
#include "tiltyard/system_index.pb.h"

namespace tiltyard::core {

/// Each query takes one pass over the history. None recurses, so a long history cannot overflow the
/// stack.
class Ledger {
 public:
  /// Fails if the history is corrupt. A corrupt history is never treated as an empty one.
  static absl::StatusOr<Ledger> of(const pb::ReuseHistory& history);
  /// The arguments are those of `load_history`.
  static absl::StatusOr<Ledger> load(const pb::Manifest& manifest, const pb::IndexMetadata* entry,
                                     const FileLookup& files);

  /// False if a transition from a newer Lance had to be skipped. Queries may then miss fragments.
  bool complete() const { return complete_; }

  /// Every source and every destination.
  Bitmap mentioned() const { return sources_ | destinations_; }
  const Bitmap& sources() const { return sources_; }
  const Bitmap& destinations() const { return destinations_; }

  /// What is reached from any of `fragments` through any number of transitions, retired or not.
  Bitmap destinations_of(const Bitmap& fragments) const;
  /// The fragments from which any of `fragments` is reached.
  Bitmap sources_of(const Bitmap& fragments) const;

  /// Translates a bitmap as readers do. Each transition takes its sources out, and puts its
  /// destinations in if the sources were all there.
  Bitmap translate(Bitmap coverage) const;

 private:
  struct Step {
    std::vector<std::uint32_t> sources;
    std::vector<std::uint32_t> destinations;
  };

  std::vector<Step> steps_;  // Each comes after those that made its sources.
  Bitmap sources_;
  Bitmap destinations_;
  bool complete_ = true;
};

}  // namespace tiltyard::core
