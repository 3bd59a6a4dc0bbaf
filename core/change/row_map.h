// Where one group of a Rewrite put its rows.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "tiltyard/log.pb.h"
#include "tiltyard/version.h"

namespace tiltyard::core {

/// Maps each surviving row of a group's old fragments to its position among the new rows.
///
/// The factories take `survivors`, the live rows of the old fragments as the job scanned them, and
/// fail unless the new fragments hold exactly those rows. `survivors` may include the fragments of
/// other groups too.
class RowMap {
 public:
  /// The new fragments hold the survivors in the order in which the group lists them.
  static absl::StatusOr<RowMap> in_order(const pb::RewriteGroup& group,
                                         const RowsByFragment& survivors);
  /// `sources` gives the old address of each new row.
  static absl::StatusOr<RowMap> from_sources(const pb::RewriteGroup& group,
                                             const RowsByFragment& survivors,
                                             const std::vector<RowAddress>& sources);
  /// Follows the stable row ids of the old and new fragments.
  static absl::StatusOr<RowMap> from_row_ids(const pb::RewriteGroup& group,
                                             const RowsByFragment& survivors);

  static absl::StatusOr<RowMap> from_proto(const pb::RewriteGroup& group,
                                           const pb::RowMapping& mapping);
  pb::RowMapping to_proto() const;

  bool keeps_order() const;
  /// Null for a fragment that is not in the group, or had no live row.
  const Bitmap* survivors_of(std::uint32_t old_fragment) const;

  /// Where surviving rows of one old fragment went. The result is keyed by position in the group's
  /// list of new fragments, since those may have no ids yet. Offsets that did not survive are left
  /// out. The cost follows the offsets' intervals if order was kept, and otherwise their number.
  RowsByFragment translate(std::uint32_t old_fragment, const Bitmap& offsets) const;

 private:
  struct Source {
    Bitmap survivors;
    std::uint64_t first_rank = 0;  // How many survivors the fragments ahead of it have.
  };
  using Listed = std::vector<std::pair<std::uint32_t, Bitmap>>;

  static absl::Status check_listable(std::uint64_t rows);
  /// The map that puts the survivors into the group's new fragments in the order given.
  static absl::StatusOr<RowMap> ranked(const pb::RewriteGroup& group, Listed survivors);
  /// Reorders an ordered map, so that each new row comes from its address in `sources`.
  absl::Status permute(const std::vector<RowAddress>& sources);

  std::map<std::uint32_t, Source> sources_;  // By id, the old fragments with a survivor.
  std::vector<std::uint64_t> new_ends_;      // The position at which each new fragment ends.
  std::vector<std::uint32_t> positions_;     // By rank. Empty when each position is the rank.
};

}  // namespace tiltyard::core
