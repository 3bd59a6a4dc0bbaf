#include "core/index/deferral.h"

#include <algorithm>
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
/// such an index finds, even outside its bitmap. So removing fragments from its bitmap does not
/// shield it from a reuse record, as that does an index that only filters.
bool may_be_search_index(const pb::IndexMetadata& segment) {
  const IndexKind kind = kind_of(segment);
  return kind == IndexKind::kFullText || kind == IndexKind::kVector || kind == IndexKind::kUnknown;
}

bool drops_rows(const pb::RewriteGroup& group) {
  return std::ranges::any_of(group.old_fragments(), &pb::DataFragment::has_deletion_file);
}

/// Whether a record of the group could make queries through the segment go wrong.
bool endangered_by_record(const pb::IndexMetadata& segment, const Coverage& coverage,
                          const pb::RewriteGroup& group, const pb::Manifest& manifest) {
  if (!coverage) return true;
  if (!may_be_search_index(segment)) return false;
  // Even if its bitmap names none of the group's fragments, the segment's files may still hold
  // their rows, because withdrawing coverage changes only the bitmap.
  if (!coverage->intersects(fragment_ids(group.old_fragments()))) return drops_rows(group);
  return why_not_follow_record(segment, *coverage, group, manifest).has_value();
}

/// The reuse record to write for a group. If there is none, `obstacle` is the cause to give in the
/// warning for each segment that loses coverage.
struct GroupDeferral {
  std::optional<pb::ReuseGroup> record;
  std::string obstacle;
};

absl::StatusOr<GroupDeferral> plan_deferral(const IndexList& indices, const pb::RewriteGroup& group,
                                            const Rows* survivors, const pb::Manifest& manifest) {
  if (survivors == nullptr) {
    return GroupDeferral{.obstacle = "the Rewrite neither remapped it nor proved its row order"};
  }
  if ((manifest.writer_feature_flags() & kTaggedFragmentReuse) != 0) {
    return GroupDeferral{.obstacle = "the table takes no more legacy reuse records"};
  }
  bool followed = false;
  for (const auto& segment : indices) {
    if (is_system_entry(segment)) continue;
    ASSIGN_OR_RETURN(const Coverage coverage, coverage_of(segment));
    if (endangered_by_record(segment, coverage, group, manifest)) {
      return GroupDeferral{.obstacle = "a reuse record would mislead " + segment_label(segment)};
    }
    followed = followed || !why_not_follow_record(segment, *coverage, group, manifest);
  }
  return GroupDeferral{followed ? ordered_record(group, *survivors) : std::nullopt,
                       "a reuse record cannot describe the group"};
}

/// Gathers what one segment loses, so that each cause makes one warning.
class CoverageLosses {
 public:
  void add(const std::string& cause, const Bitmap& fragments) { by_cause_[cause] |= fragments; }
  void report(const pb::IndexMetadata& segment, Warnings& warnings) const {
    for (const auto& [cause, fragments] : by_cause_) {
      warnings.push_back(coverage_warning(segment, fragments, cause));
    }
  }

 private:
  std::map<std::string, Bitmap> by_cause_;
};

}  // namespace

Obstacle why_not_follow_record(const pb::IndexMetadata& segment, const Bitmap& covered,
                               const pb::RewriteGroup& group, const pb::Manifest& manifest) {
  if (!covered.contains_all(fragment_ids(group.old_fragments()))) {
    return "the Rewrite mixed them with fragments that it does not cover";
  }
  if (!follows_row_ids(segment)) return kCannotFollowRows;
  if (overlaid_since(segment, group, FieldTree(manifest.fields()))) return kOverlaid;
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

std::optional<pb::ReuseGroup> ordered_record(const pb::RewriteGroup& group, const Rows& survivors) {
  // Older readers assume that the survivors are in order of address, and mishandle an old fragment
  // that has no rows.
  if (!std::ranges::is_sorted(group.old_fragments(), {}, &pb::DataFragment::id)) return {};
  pb::ReuseGroup record;
  Rows kept;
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

absl::StatusOr<std::vector<pb::ReuseGroup>> defer_remapping(IndexList& indices,
                                                            const pb::Rewrite& rewrite,
                                                            const Rows* survivors,
                                                            const pb::Manifest& manifest,
                                                            Warnings& warnings) {
  std::vector<std::pair<const pb::RewriteGroup*, GroupDeferral>> plans;
  std::vector<pb::ReuseGroup> records;
  for (const auto& group : rewrite.groups()) {
    if (group.new_fragments().empty()) continue;  // No row is left to cover.
    ASSIGN_OR_RETURN(GroupDeferral plan, plan_deferral(indices, group, survivors, manifest));
    if (plan.record) records.push_back(*plan.record);
    plans.emplace_back(&group, std::move(plan));
  }
  RETURN_IF_ERROR(edit_coverage(indices, [&](const pb::IndexMetadata& segment, Bitmap& covered) {
    CoverageLosses losses;
    for (const auto& [group, plan] : plans) {
      const Bitmap held = covered & fragment_ids(group->old_fragments());
      if (held.empty()) continue;
      const Obstacle own = survivors != nullptr
                               ? why_not_follow_record(segment, covered, *group, manifest)
                               : Obstacle();
      if (plan.record && !own) continue;
      losses.add(own.value_or(plan.obstacle), held);
      // Without a record, the ids of the retired fragments stay in the bitmap, because they tell
      // readers which of the index's results to discard.
      if (plan.record) covered -= held;
    }
    losses.report(segment, warnings);
  }));
  return records;
}

absl::Status accept_deferral(IndexList& indices, const pb::Rewrite& rewrite, const Bitmap& recorded,
                             const FieldTree& schema, Warnings& warnings) {
  absl::Status whole;
  RETURN_IF_ERROR(edit_coverage(indices, [&](const pb::IndexMetadata& segment, Bitmap& covered) {
    CoverageLosses losses;
    for (const auto& group : rewrite.groups()) {
      const Bitmap old_ids = fragment_ids(group.old_fragments());
      if (!covered.intersects(old_ids)) continue;
      if (!recorded.intersects(old_ids)) {
        losses.add("the Rewrite's reuse entry does not record them", covered & old_ids);
        continue;
      }
      whole.Update(check_covers_whole_group(segment.name(), covered, old_ids));
      if (follows_row_ids(segment) && !overlaid_since(segment, group, schema)) continue;
      losses.add(follows_row_ids(segment) ? kOverlaid : kCannotFollowRows, old_ids);
      covered -= old_ids;
    }
    losses.report(segment, warnings);
  }));
  return whole;
}

}  // namespace tiltyard::core
