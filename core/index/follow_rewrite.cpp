#include "core/index/follow_rewrite.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"

namespace tiltyard::core {
namespace {

absl::Status follow_groups(pb::IndexMetadata& segment, Bitmap covered, const pb::Rewrite& rewrite,
                           const FieldTree& schema, Warnings& warnings) {
  Bitmap overlaid;
  for (const auto& group : rewrite.groups()) {
    const Bitmap old_ids = fragment_ids(group.old_fragments());
    if (!covered.intersects(old_ids)) continue;
    RETURN_IF_ERROR(check_covers_whole_group(segment.name(), covered, old_ids));
    covered -= old_ids;
    if (overlaid_since(segment, group, schema)) {
      overlaid |= old_ids;
    } else {
      covered |= fragment_ids(group.new_fragments());
    }
  }
  if (!overlaid.empty()) warnings.push_back(coverage_warning(segment, overlaid, kOverlaid));
  segment.set_fragment_bitmap(covered.serialize());
  return absl::OkStatus();
}

/// Lance remaps most kinds of index from the addresses in their files, without first translating
/// those through the reuse history. Rows that are only found through it would be lost.
bool may_be_remapped_wrongly(const pb::IndexMetadata& segment, const Bitmap& rewritten,
                             const Ledger& ledger) {
  return kind_of(segment) != IndexKind::kBitmap && rewritten.intersects(ledger.destinations());
}

void adopt_remapped_files(pb::IndexMetadata& segment, const pb::RewrittenIndex& remapped) {
  *segment.mutable_uuid() = remapped.new_id();
  *segment.mutable_files() = remapped.new_index_files();
  segment.clear_base_id();  // The job wrote them under this table.
  if (!remapped.new_index_details().type_url().empty()) {
    *segment.mutable_index_details() = remapped.new_index_details();
    segment.set_index_version(static_cast<std::int32_t>(remapped.new_index_version()));
  }
}

}  // namespace

absl::Status follow_stable_row_ids(IndexList& indices, const pb::Rewrite& rewrite,
                                   const FieldTree& schema, Warnings& warnings) {
  const Bitmap retired = retired_by(rewrite);
  for (pb::IndexMetadata& segment : indices) {
    if (is_system_entry(segment)) continue;
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(segment));
    if (!coverage || !coverage->intersects(retired)) continue;
    if (follows_row_ids(segment)) {
      RETURN_IF_ERROR(follow_groups(segment, *coverage, rewrite, schema, warnings));
    } else {
      warnings.push_back(coverage_warning(segment, *coverage & retired, kCannotFollowRows));
      segment.set_fragment_bitmap((*coverage - retired).serialize());
    }
  }
  return absl::OkStatus();
}

absl::Status follow_remapped_segments(IndexList& indices, const pb::Rewrite& rewrite,
                                      const Ledger& ledger, const FieldTree& schema,
                                      Warnings& warnings) {
  const Bitmap retired = retired_by(rewrite);
  for (const auto& remapped : rewrite.rewritten_indices()) {
    const auto segment = std::ranges::find_if(indices, [&](const pb::IndexMetadata& entry) {
      return !is_system_entry(entry) && entry.uuid().uuid() == remapped.old_id().uuid();
    });
    if (segment == indices.end()) continue;
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(*segment));
    if (!coverage) {
      return invalid("rewritten_indices: %s has no fragment_bitmap", segment_label(*segment));
    }
    if (may_be_remapped_wrongly(*segment, *coverage & retired, ledger)) {
      warnings.push_back(segment_label(*segment) +
                         " keeps its files: Lance may lose rows when it remaps an index whose "
                         "earlier remapping was deferred");
      continue;
    }
    RETURN_IF_ERROR(follow_groups(*segment, *coverage, rewrite, schema, warnings));
    adopt_remapped_files(*segment, remapped);
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
