// The contents of deletion files, which `core` cannot read for itself.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// The results of reading some deletion files. An error is kept with its file, so that it fails
/// only the transactions that need that file.
class Deletions {
 public:
  using Key =
      std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, int, std::int64_t, std::uint64_t>;
  using Loaded = absl::StatusOr<std::shared_ptr<const Bitmap>>;

  /// Identifies the fragment's deletion file. The key includes `num_deleted_rows`, because the
  /// file's contents are checked against that count when they are read.
  static Key key_of(const pb::DataFragment& fragment);

  void add(const Key& key, Loaded offsets) { loaded_.insert_or_assign(key, std::move(offsets)); }
  const std::map<Key, Loaded>& all() const { return loaded_; }

  /// The fragment's deleted offsets. Its deletion file, if it has one, must have been added.
  absl::StatusOr<const Bitmap*> of(const pb::DataFragment& fragment) const;
  /// The offsets that are not deleted.
  absl::StatusOr<Bitmap> live_in(const pb::DataFragment& fragment) const;

 private:
  std::map<Key, Loaded> loaded_;
};

}  // namespace tiltyard::core
