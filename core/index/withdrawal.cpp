#include "core/index/withdrawal.h"

#include <map>
#include <set>
#include <string>

#include "core/base/invariant.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

constexpr const char* kRewrittenInPlace = "indexed values were rewritten in place";

/// The fragments in which one of the segment's fields was rewritten.
Bitmap stale_fragments(const pb::IndexMetadata& segment, const RewriteList& rewrites) {
  Bitmap stale;
  for (const auto& [fragment, fields] : rewrites) {
    if (has_any_field(segment, fields)) stale.add(fragment);
  }
  return stale;
}

/// What a segment may still claim once `stale` has been rewritten.
Bitmap still_covered(const Bitmap& covered, const Bitmap& stale, const Lineage& lineage,
                     const Bitmap& live) {
  if (!lineage.walkable()) return (covered & live) - stale;

  const Bitmap retired = covered - live;
  Bitmap kept = covered - stale - (retired & lineage.ledger->sources_of(stale));
  // The segment's file still holds the withdrawn rows, and readers filter out rows of retired
  // fragments only while they translate a bitmap. If what is kept needs no translation, those stale
  // rows would be returned, so the segment gives up everything.
  const bool lost_retired = !kept.contains_all(retired);
  const bool translated = !live.contains_all(kept) || kept.intersects(lineage.ledger->mentioned());
  return lost_retired && !translated ? Bitmap() : kept;
}

/// Removes each segment in `emptied`, provided that another segment of its index still covers, or
/// may cover, some fragment.
absl::Status drop_emptied(IndexList& segments, const std::set<std::string>& emptied) {
  std::set<std::string> served;
  for (const auto& segment : segments) {
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(segment));
    if (!coverage || !coverage->empty()) served.insert(segment.name());
  }
  std::erase_if(segments, [&](const pb::IndexMetadata& segment) {
    return emptied.contains(segment.uuid().uuid()) && served.contains(segment.name());
  });
  return absl::OkStatus();
}

RewriteList with_descendants(RewriteList rewrites, const FieldTree& schema) {
  for (auto& rewrite : rewrites) {
    for (const std::int32_t field : FieldIds(rewrite.fields)) {
      const FieldIds subtree = schema.descendants(field);
      rewrite.fields.insert(rewrite.fields.end(), subtree.begin(), subtree.end());
    }
  }
  return rewrites;
}

}  // namespace

absl::Status prune_updated_fields_from_indices(IndexList& segments, const Bitmap& fragments,
                                               const FieldIds& fields, Warnings& warnings) {
  return edit_coverage(segments, [&](const pb::IndexMetadata& segment, Bitmap& covered) {
    if (!has_any_field(segment, fields) || !covered.intersects(fragments)) return;
    warnings.push_back(coverage_warning(segment, covered & fragments, kRewrittenInPlace));
    covered -= fragments;
  });
}

absl::Status withdraw_rewritten_coverage(IndexList& segments, const Lineage& lineage,
                                         const Bitmap& live, const RewriteList& rewrites,
                                         Warnings& warnings) {
  std::set<std::string> emptied;
  RETURN_IF_ERROR(edit_coverage(segments, [&](const pb::IndexMetadata& segment, Bitmap& covered) {
    const Bitmap stale = stale_fragments(segment, rewrites);
    if (stale.empty()) return;
    const Bitmap kept = still_covered(covered, stale, lineage, live);
    INVARIANT(covered.contains_all(kept) && !kept.intersects(stale));
    if (kept == covered) return;
    warnings.push_back(coverage_warning(segment, covered - kept, kRewrittenInPlace));
    if (kept.empty()) emptied.insert(segment.uuid().uuid());
    covered = kept;
  }));
  return drop_emptied(segments, emptied);
}

absl::Status withdraw_in_place_rewrites(IndexList& segments, const RewriteList& rewrites,
                                        const FieldTree& schema, const Bitmap& live,
                                        const Lineage& lineage, Warnings& warnings) {
  if (rewrites.empty()) return absl::OkStatus();
  if (lineage.exists) {
    // A packed struct is rewritten as one column, while an index on it names one of its children.
    // So each rewritten field stands for its descendants too.
    return withdraw_rewritten_coverage(segments, lineage, live, with_descendants(rewrites, schema),
                                       warnings);
  }
  std::map<FieldIds, Bitmap> by_fields;
  for (const auto& [fragment, fields] : rewrites) by_fields[fields].add(fragment);
  for (const auto& [fields, fragments] : by_fields) {
    RETURN_IF_ERROR(prune_updated_fields_from_indices(segments, fragments, fields, warnings));
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
