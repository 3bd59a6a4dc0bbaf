// Reads deletion files, and remembers the recent ones. They never change.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "core/table/deletions.h"
#include "core/table/table_state.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// `fragment` must have a deletion file, whose path follows `state`'s manifest.
Task<core::Deletions::Loaded> read_deletions(const Files& files, core::StatePtr state,
                                             pb::DataFragment fragment);

class DeletionCache {
 public:
  struct Wanted {
    core::StatePtr state;
    pb::DataFragment fragment;
  };

  DeletionCache(const Files& files, std::size_t max_bytes)
      : files_(&files), max_bytes_(max_bytes) {}

  /// Returns `known` together with the fragments' deletion files. Those that are not cached are
  /// read concurrently.
  Task<core::Deletions> load(std::vector<Wanted> wanted, core::Deletions known = {});
  void remember(const core::Deletions& deletions);

 private:
  using Generation = std::map<core::Deletions::Key, std::shared_ptr<const core::Bitmap>>;

  void remember(const core::Deletions::Key& key, std::shared_ptr<const core::Bitmap> offsets);
  std::shared_ptr<const core::Bitmap> lookup(const core::Deletions::Key& key);

  const Files* files_;
  std::size_t max_bytes_;
  // The cache has two generations, which approximates least-recently-used eviction. A hit in `old_`
  // is copied to `young_`. When `young_` reaches half the limit it becomes `old_`, and the previous
  // `old_` is dropped.
  Generation young_;
  Generation old_;
  std::size_t young_bytes_ = 0;
};

}  // namespace tiltyard::io
