// The data files that a version uses. Committing one a second time would double its rows.
#pragma once

#include <cstdint>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "core/table/fragment_list.h"

namespace tiltyard::core {

class LiveFiles {
 public:
  /// A 128-bit hash of a file's base and path.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static Key key_of(const pb::DataFile& file);

  /// Makes the set that of `fragments`. The cost follows their difference from the list given last.
  void follow(const FragmentList& fragments);
  bool contains(const Key& key) const { return uses_.contains(key); }

 private:
  FragmentList followed_;
  absl::flat_hash_map<Key, std::uint32_t> uses_;  // Other writers may use a file many times.
};

}  // namespace tiltyard::core
