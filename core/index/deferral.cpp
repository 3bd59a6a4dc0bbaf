#include "core/index/deferral.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "core/base/status.h"
#include "core/format/feature_flags.h"
#include "core/index/reuse_history.h"
#include "core/index/system_entries.h"
#include "core/index/transition.h"

namespace tiltyard::core {
namespace {

using Obstacle = std::optional<std::string>;

/// The word that the table's kDeferRemapKey must list before this kind of index may follow a reuse
/// record. Null if the kind needs no such permission, or cannot get it.
const char* deferral_word(IndexKind kind) {
  switch (kind) {
    case IndexKind::kBTree:
      return "btree";
    case IndexKind::kNGram:
      return "ngram";
    case IndexKind::kFullText:
      return "fulltext";
    case IndexKind::kVector:
      return "vector";
    default:
      return nullptr;
  }
}

bool config_defers(const pb::Manifest& manifest, const char* word) {
  const auto setting = manifest.config().find(kDeferRemapKey);
  if (setting == manifest.config().end()) return false;
  const std::vector<absl::string_view> words = absl::StrSplit(setting->second, ',');
  return std::ranges::any_of(words, [&](auto w) { return absl::StripAsciiWhitespace(w) == word; });
}

/// Whether the segment is, or may be, a full-text or vector index. Older readers return whatever
/// such an index finds, even outside its bitmap.
bool may_be_search_index(const pb::IndexMetadata& segment) {
  const IndexKind kind = kind_of(segment);
  return kind == IndexKind::kFullText || kind == IndexKind::kVector || kind == IndexKind::kUnknown;
}

bool drops_rows(const pb::RewriteGroup& group) {
  return std::ranges::any_of(group.old_fragments(), &pb::DataFragment::has_deletion_file);
}

/// Why a segment cannot follow a record of the group, whoever wrote the record.
Obstacle why_not_follow_any_record(const pb::IndexMetadata& segment, const Bitmap& covered,
                                   const pb::RewriteGroup& group, const FieldTree& schema) {
  if (!covered.contains_all(fragment_ids(group.old_fragments()))) {
    return "the Rewrite mixed them with fragments that it does not cover";
  }
  if (!follows_row_ids(segment)) return kCannotFollowRows;
  if (overlaid_since(segment, group, schema)) return kOverlaid;
  return std::nullopt;
}

std::string misleading(const pb::IndexMetadata& segment) {
  return "a reuse record would mislead " + segment_label(segment);
}

/// Decides, group by group, which records a Rewrite publishes, and what each segment loses where
/// there is none. Bitmaps do not change: the retired ids in them tell readers which of an index's
/// results to discard.
class Deferral {
 public:
  using WhyNotFollow =
      std::function<Obstacle(const pb::IndexMetadata&, const Bitmap&, const pb::RewriteGroup&)>;

  /// Segments of unknown coverage are left out. `indices` must outlive the result.
  static absl::StatusOr<Deferral> of(const IndexList& indices, WhyNotFollow why_not_follow) {
    Deferral deferral;
    deferral.why_not_follow_ = std::move(why_not_follow);
    for (const auto& entry : indices) {
      if (is_system_entry(entry)) continue;
      ASSIGN_OR_RETURN(Coverage coverage, coverage_of(entry));
      if (coverage) deferral.segments_.push_back({&entry, *std::move(coverage)});
    }
    return deferral;
  }

  bool any_covers(const pb::RewriteGroup& group) const {
    const Bitmap old_ids = fragment_ids(group.old_fragments());
    return std::ranges::any_of(segments_,
                               [&](const Segment& s) { return s.covered.intersects(old_ids); });
  }

  absl::Status check_none_covers_part_of(const pb::RewriteGroup& group) const {
    const Bitmap old_ids = fragment_ids(group.old_fragments());
    for (const Segment& segment : segments_) {
      RETURN_IF_ERROR(check_covers_whole_group(segment.entry->name(), segment.covered, old_ids));
    }
    return absl::OkStatus();
  }

  /// Publishes `record`, unless a segment that may hold the group's rows cannot follow it.
  void offer(const pb::RewriteGroup& group, pb::ReuseGroup record) {
    for (const Segment& segment : segments_) {
      if (may_hold_rows_of(segment.covered, group) &&
          why_not_follow_(*segment.entry, segment.covered, group)) {
        go_without_record(group, misleading(*segment.entry));
        return;
      }
    }
    records_.push_back(std::move(record));
  }

  /// `cause` is what the segments that could have followed a record are told.
  void go_without_record(const pb::RewriteGroup& group, const std::string& cause) {
    const Bitmap old_ids = fragment_ids(group.old_fragments());
    for (Segment& segment : segments_) {
      if (!segment.covered.intersects(old_ids)) continue;
      const Obstacle own = why_not_follow_(*segment.entry, segment.covered, group);
      segment.losses[own.value_or(cause)] |= segment.covered & old_ids;
    }
  }

  std::vector<pb::ReuseGroup> finish(Warnings& warnings) && {
    for (const Segment& segment : segments_) {
      for (const auto& [cause, fragments] : segment.losses) {
        warnings.push_back(coverage_warning(*segment.entry, fragments, cause));
      }
    }
    return std::move(records_);
  }

 private:
  struct Segment {
    const pb::IndexMetadata* entry;
    Bitmap covered;
    /// By cause, so that each makes one warning.
    std::map<std::string, Bitmap> losses;
  };

  WhyNotFollow why_not_follow_;
  std::vector<Segment> segments_;
  std::vector<pb::ReuseGroup> records_;
};

/// Why tiltyard writes no record of the group, even if every segment that holds it could follow.
Obstacle why_not_record(const IndexList& indices, const pb::RewriteGroup& group,
                        const pb::Manifest& manifest) {
  if ((manifest.writer_feature_flags() & kTaggedFragmentReuse) != 0) {
    return "the table takes no more legacy reuse records";
  }
  for (const auto& segment : indices) {
    if (is_system_entry(segment)) continue;
    if (segment.fragment_bitmap().empty() || (may_be_search_index(segment) && drops_rows(group))) {
      return misleading(segment);
    }
  }
  return std::nullopt;
}

}  // namespace

Obstacle why_not_follow_record(const pb::IndexMetadata& segment, const Bitmap& covered,
                               const pb::RewriteGroup& group, const pb::Manifest& manifest) {
  if (Obstacle obstacle =
          why_not_follow_any_record(segment, covered, group, FieldTree(manifest.fields()))) {
    return obstacle;
  }
  if (const char* word = deferral_word(kind_of(segment));
      word != nullptr && !config_defers(manifest, word)) {
    return absl::StrFormat("it was not remapped, and the table's config %s does not list \"%s\"",
                           kDeferRemapKey, word);
  }
  if (may_be_search_index(segment) && drops_rows(group)) {
    return "Lance misreads this kind of index through a reuse record that drops deleted rows";
  }
  return std::nullopt;
}

std::optional<pb::ReuseGroup> ordered_record(const pb::RewriteGroup& group,
                                             const RowsByFragment& survivors) {
  // Older readers assume that the survivors are in order of address, and mishandle an old fragment
  // that has no rows.
  if (!std::ranges::is_sorted(group.old_fragments(), {}, &pb::DataFragment::id)) return {};
  pb::ReuseGroup record;
  RowsByFragment kept;
  for (const auto& fragment : group.old_fragments()) {
    if (fragment.physical_rows() == 0) return {};
    const auto offsets = survivors.find(fragment.id());
    const std::uint64_t count = offsets == survivors.end() ? 0 : offsets->second.size();
    if (count > 0) kept.insert(*offsets);
    pb::FragmentDigest& source = *record.add_sources();
    source.set_id(fragment.id());
    source.set_physical_rows(fragment.physical_rows());
    source.set_num_deleted_rows(fragment.physical_rows() - count);
  }
  for (const auto& fragment : group.new_fragments()) {
    pb::FragmentDigest& destination = *record.add_destinations();
    destination.set_id(fragment.id());
    destination.set_physical_rows(fragment.physical_rows());
  }
  record.set_survivors(encode_survivors(kept));
  if (!check_transition(as_transition(record)).ok()) return {};
  return record;
}

absl::StatusOr<std::vector<pb::ReuseGroup>> defer_remapping(const IndexList& indices,
                                                            const pb::Rewrite& rewrite,
                                                            const RowsByFragment* survivors,
                                                            const pb::Manifest& manifest,
                                                            Warnings& warnings) {
  const auto why_not_follow = [&](const auto& segment, const auto& covered, const auto& group) {
    return survivors != nullptr ? why_not_follow_record(segment, covered, group, manifest)
                                : Obstacle();
  };
  ASSIGN_OR_RETURN(Deferral deferral, Deferral::of(indices, why_not_follow));
  for (const auto& group : rewrite.groups()) {
    if (group.new_fragments().empty() || !deferral.any_covers(group)) continue;
    if (survivors == nullptr) {
      deferral.go_without_record(group, "the Rewrite neither remapped it nor proved its row order");
    } else if (const Obstacle obstacle = why_not_record(indices, group, manifest)) {
      deferral.go_without_record(group, *obstacle);
    } else if (auto record = ordered_record(group, *survivors)) {
      deferral.offer(group, *std::move(record));
    } else {
      deferral.go_without_record(group, "a reuse record cannot describe the group");
    }
  }
  return std::move(deferral).finish(warnings);
}

absl::StatusOr<std::vector<pb::ReuseGroup>> accept_deferral(
    const IndexList& indices, const pb::Rewrite& rewrite,
    const std::vector<pb::ReuseGroup>& records, const FieldTree& schema, Warnings& warnings) {
  const auto why_not_follow = [&](const auto& segment, const auto& covered, const auto& group) {
    return why_not_follow_any_record(segment, covered, group, schema);
  };
  ASSIGN_OR_RETURN(Deferral deferral, Deferral::of(indices, why_not_follow));
  std::multimap<std::uint64_t, const pb::ReuseGroup*> by_first_source;
  for (const auto& record : records) by_first_source.emplace(record.sources(0).id(), &record);
  for (const auto& group : rewrite.groups()) {
    const std::uint64_t first = group.old_fragments(0).id();
    const auto record = by_first_source.find(first);
    if (record == by_first_source.end()) {
      deferral.go_without_record(group, "the Rewrite's reuse entry does not record them");
      continue;
    }
    if (by_first_source.count(first) > 1) {
      return invalid("reuse_entry: it records fragment %d twice", first);
    }
    RETURN_IF_ERROR(deferral.check_none_covers_part_of(group));
    deferral.offer(group, *record->second);
  }
  return std::move(deferral).finish(warnings);
}

}  // namespace tiltyard::core
