// The next version of a table, while operations are applied to it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// A base state plus edits. Its cost follows the number of edits, not the size of the table.
class Draft {
 public:
  /// `seed` is a random text from which new ids and uuids are derived.
  Draft(StatePtr base, std::string seed);

  const TableState& base() const { return *base_; }
  /// The number of the version being made.
  std::uint64_t version() const { return base_->header.version() + 1; }

  /// Null if there is no such fragment. Valid until the next edit of that fragment.
  const pb::DataFragment* find(std::uint64_t id) const;
  /// Like `find`, for a fragment that must exist.
  const pb::DataFragment& at(std::uint64_t id) const;
  /// Adds or replaces by id, and raises `max_fragment_id` to match.
  void put(pb::DataFragment fragment);
  /// The fragment must exist.
  void remove(std::uint32_t id);
  void replace_fragments(FragmentList fragments);
  /// The fragments as they now stand.
  FragmentList fragments() const { return unedited_.edited(edits_); }
  /// The id that the next new fragment would get.
  std::uint64_t next_fragment_id() const;

  /// The 16 bytes of a uuid, different at each call.
  std::string new_uuid();

  /// The manifest without its fragments.
  pb::Manifest header;
  IndexList indices;
  /// Files that the new version needs, other than the caller's.
  std::vector<NewFile> new_files;
  /// Reports of index coverage that was withdrawn or lost, which go into the members' outcomes.
  std::vector<std::string> warnings;

 private:
  StatePtr base_;
  FragmentList unedited_;
  FragmentEdits edits_;
  mutable std::map<std::uint32_t, pb::DataFragment> decoded_;  // Caches `unedited_`.
  std::string seed_;
  std::uint64_t uuids_drawn_ = 0;
};

}  // namespace tiltyard::core
