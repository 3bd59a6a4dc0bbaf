#include "core/index/segment.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/str_format.h>

#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/index/rewritten_fields.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {

std::string segment_label(const pb::IndexMetadata& segment) {
  return absl::StrFormat("index \"%s\" (segment %s)", segment.name(),
                         uuid_text(segment.uuid().uuid()));
}

std::string coverage_warning(const pb::IndexMetadata& segment, const Bitmap& fragments,
                             std::string_view cause) {
  return absl::StrFormat("%s lost its coverage of fragments %s: %s", segment_label(segment),
                         absl::FormatStreamed(fragments), std::string(cause));
}

absl::StatusOr<Coverage> coverage_of(const pb::IndexMetadata& segment) {
  if (segment.fragment_bitmap().empty()) return Coverage();
  auto bitmap = Bitmap::parse(segment.fragment_bitmap());
  if (!bitmap.ok()) {
    return about("the fragment_bitmap of " + segment_label(segment), bitmap.status());
  }
  return Coverage(*std::move(bitmap));
}

absl::Status edit_coverage(std::span<pb::IndexMetadata> segments,
                           const std::function<void(const pb::IndexMetadata&, Bitmap&)>& edit) {
  for (pb::IndexMetadata& segment : segments) {
    if (is_system_entry(segment)) continue;
    ASSIGN_OR_RETURN(const Coverage before, coverage_of(segment));
    if (!before) continue;
    Bitmap after = *before;
    edit(segment, after);
    if (after != *before) segment.set_fragment_bitmap(after.serialize());
  }
  return absl::OkStatus();
}

absl::Status check_covers_whole_group(const std::string& index, const Bitmap& covered,
                                      const Bitmap& old_fragments) {
  if (!covered.intersects(old_fragments) || covered.contains_all(old_fragments)) {
    return absl::OkStatus();
  }
  return invalid(
      "a group mixes fragments %s, which index \"%s\" covers, with %s, which it does not",
      absl::FormatStreamed(old_fragments & covered), index,
      absl::FormatStreamed(old_fragments - covered));
}

bool has_any_field(const pb::IndexMetadata& segment, const FieldIds& fields) {
  return std::ranges::find_first_of(fields, segment.fields()) != fields.end();
}

bool overlaid_since(const pb::IndexMetadata& segment, const pb::DataFragment& fragment,
                    const FieldTree& schema) {
  return std::ranges::any_of(fragment.overlays(), [&](const pb::DataOverlayFile& overlay) {
    return overlay.committed_version() > segment.dataset_version() &&
           has_any_field(segment, fields_held_by(overlay.data_file(), schema));
  });
}

bool overlaid_since(const pb::IndexMetadata& segment, const pb::RewriteGroup& group,
                    const FieldTree& schema) {
  return std::ranges::any_of(group.old_fragments(), [&](const pb::DataFragment& fragment) {
    return overlaid_since(segment, fragment, schema);
  });
}

bool may_have_been_written_in_place(const pb::DataFragment& fragment) {
  return fragment.files_size() > 1;
}

bool may_hold_rows_of(const Bitmap& covered, const pb::RewriteGroup& group) {
  return std::ranges::any_of(group.old_fragments(), [&](const pb::DataFragment& fragment) {
    return covered.contains(fragment.id()) || may_have_been_written_in_place(fragment);
  });
}

IndexKind kind_of(const pb::IndexMetadata& segment) {
  // Lance has moved these messages between packages, so only their names are compared.
  static constexpr auto kKinds = std::to_array<std::pair<std::string_view, IndexKind>>({
      {".BitmapIndexDetails", IndexKind::kBitmap},
      {".LabelListIndexDetails", IndexKind::kBitmap},
      {".BTreeIndexDetails", IndexKind::kBTree},
      {".NGramIndexDetails", IndexKind::kNGram},
      {".InvertedIndexDetails", IndexKind::kFullText},
      {".VectorIndexDetails", IndexKind::kVector},
      {".ZoneMapIndexDetails", IndexKind::kAddressBased},
      {".BloomFilterIndexDetails", IndexKind::kAddressBased},
      {".FMIndexDetails", IndexKind::kAddressBased},
  });
  for (const auto& [suffix, kind] : kKinds) {
    if (segment.index_details().type_url().ends_with(suffix)) return kind;
  }
  return IndexKind::kUnknown;
}

bool follows_row_ids(const pb::IndexMetadata& segment) {
  const IndexKind kind = kind_of(segment);
  return kind != IndexKind::kAddressBased && kind != IndexKind::kUnknown;
}

}  // namespace tiltyard::core
