// One entry of the index list, and the fragments that it covers.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "core/table/schema.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// The fragments that a segment covers. `std::nullopt` means that they are unknown, which is not
/// the same as an empty set.
using Coverage = std::optional<Bitmap>;
using Warnings = std::vector<std::string>;

/// For messages: `index "name" (segment uuid)`.
std::string segment_label(const pb::IndexMetadata& segment);
/// The warning that queries will scan `fragments` from now on.
std::string coverage_warning(const pb::IndexMetadata& segment, const Bitmap& fragments,
                             std::string_view cause);

/// Causes that several rules give.
inline constexpr const char* kOverlaid = "overlays have changed indexed values";
inline constexpr const char* kCannotFollowRows = "this kind of index cannot follow rows that move";

absl::StatusOr<Coverage> coverage_of(const pb::IndexMetadata& segment);

/// Lets `edit` change the bitmap of each segment. Passes over system entries, and over segments of
/// unknown coverage. A bitmap that `edit` leaves alone keeps its bytes.
absl::Status edit_coverage(std::span<pb::IndexMetadata> segments,
                           const std::function<void(const pb::IndexMetadata&, Bitmap&)>& edit);

/// Refuses a Rewrite one of whose groups mixes fragments that an index covers with others.
absl::Status check_covers_whole_group(const std::string& index, const Bitmap& covered,
                                      const Bitmap& old_fragments);

/// Whether the segment keys on one of `fields`, or carries one.
bool has_any_field(const pb::IndexMetadata& segment, const FieldIds& fields);

/// Whether an overlay newer than the segment gave some of the fragment's rows other values.
bool overlaid_since(const pb::IndexMetadata& segment, const pb::DataFragment& fragment,
                    const FieldTree& schema);
/// Whether that holds for any old fragment of the group. The Rewrite merges the overlays into its
/// new fragments, so nothing would be left to tell readers that the index is stale there.
bool overlaid_since(const pb::IndexMetadata& segment, const pb::RewriteGroup& group,
                    const FieldTree& schema);

/// Writing a column in place adds a data file beside those that hold the other columns.
bool may_have_been_written_in_place(const pb::DataFragment& fragment);

/// Whether the files of a segment with the bitmap `covered` may hold rows of the group's old
/// fragments. Withdrawing a fragment changes only the bitmap, so this also goes by the sign that a
/// withdrawal leaves.
bool may_hold_rows_of(const Bitmap& covered, const pb::RewriteGroup& group);

/// What matters about an index when its rows move.
enum class IndexKind : std::uint8_t {
  kBitmap,  // Label lists too.
  kBTree,
  kNGram,
  kFullText,
  kVector,
  kAddressBased,  // Zone maps, Bloom filters and FM indices describe ranges of addresses.
  kUnknown,
};

IndexKind kind_of(const pb::IndexMetadata& segment);

/// Whether the segment is known to find rows by their id, and so finds them after they move.
bool follows_row_ids(const pb::IndexMetadata& segment);

}  // namespace tiltyard::core
