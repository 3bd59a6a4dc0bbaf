// Finds a table's live rows by their key. It is derived from one version, and never stored.
//
// It moves from any version to any other by comparing their fragments, and takes no notice of the
// transactions between them. So a commit of ours, another writer's, a Restore and a rewind are all
// the same to it, and a transaction that misdescribes itself cannot mislead it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "core/key_index/key_map.h"
#include "core/table/deletions.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// To move it, call `aim_at`, then `apply_deletions`, and then `add_keys` and `finish_fragment` for
/// each fragment that is still `behind`. After an error, begin again. What was read is kept.
class KeyIndex {
 public:
  explicit KeyIndex(KeyNames names) : names_(std::move(names)) {}

  /// Fails, and changes nothing, unless the version has columns of these names and of a key's type.
  absl::Status aim_at(StatePtr state);
  /// `deletions` has the files of all fragments that are behind. Those whose keys need not be read
  /// are then up to date.
  absl::Status apply_deletions(const Deletions& deletions);
  /// The keys of consecutive rows, deleted ones included.
  void add_keys(std::uint32_t fragment, std::uint32_t first_offset, std::span<const Key> keys);
  void finish_fragment(std::uint32_t fragment);

  /// The version that it is aimed at, and that version's columns of the key, in order of name.
  const StatePtr& state() const { return state_; }
  const std::vector<ColumnType>& columns() const { return columns_; }
  /// The fragments of that version with which it is not up to date.
  const std::map<std::uint32_t, pb::DataFragment>& behind() const { return behind_; }

  struct Unread {
    std::size_t fragments = 0;
    std::uint64_t rows = 0;
  };
  /// What is known, before their deletions are, to need reading.
  Unread unread() const;

  /// In order of address. No fragment may be behind.
  std::vector<RowAddress> find(const Key& key);

  std::size_t bytes() const;
  /// An estimate of `bytes` once no fragment is behind.
  std::size_t bytes_when_current() const;

 private:
  /// One reading of a fragment's keys. Its rows get consecutive places that were never used before,
  /// since a rewind frees fragment ids for other rows.
  struct Load {
    std::uint32_t fragment = 0;
    KeyMap::Place first = 0;
    std::uint64_t rows = 0;
    /// A hash of where its keys were read from.
    std::string sources;
    std::shared_ptr<const Bitmap> deleted;
    /// The deleted rows that have no entry. If any of them lives again, its key must be found.
    Bitmap forgotten;
    bool is_complete = false;
  };
  struct Forgotten {
    Key key;
    KeyMap::Place place;
  };

  void start_afresh(std::vector<ColumnType> columns);
  std::string hash_sources(const pb::DataFragment& fragment) const;
  Load* load_of(std::uint32_t fragment);
  /// Null if its load was dropped.
  Load* load_at(KeyMap::Place place);
  void drop(std::uint32_t fragment);
  void add(const Key& key, KeyMap::Place place);
  /// If the row is dead, notes that its entry is going. `key` may be null.
  bool forget_if_dead(const Key* key, KeyMap::Place place);
  /// Gives the rows that live again their entries back, as far as their keys are remembered.
  void revive();
  void tidy(std::uint64_t rows_to_add);
  std::uint64_t live_rows() const;

  KeyNames names_;
  StatePtr state_ = std::make_shared<const TableState>();
  std::vector<ColumnType> columns_;
  std::map<std::uint32_t, pb::DataFragment> behind_;

  KeyMap map_{KeyMap::Keys::kExact};
  /// By their first places.
  std::map<KeyMap::Place, Load> loads_;
  absl::flat_hash_map<std::uint32_t, KeyMap::Place> load_by_fragment_;
  std::uint64_t next_place_ = 0;
  /// A rewind revives the rows that were deleted last. With these it need not read them again.
  std::deque<Forgotten> lately_forgotten_;
};

}  // namespace tiltyard::core
