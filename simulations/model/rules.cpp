#include "simulations/model/rules.h"

#include <initializer_list>
#include <iterator>
#include <utility>

#include "simulations/stock/index.h"

namespace tiltyard::sim {
namespace {

using enum Kind;

bool is(const Step& step, std::initializer_list<Kind> kinds) {
  return std::ranges::find(kinds, step.kind) != kinds.end();
}

Allowed retry_if(bool condition) { return condition ? Allowed::kRetryable : Allowed::kNone; }

bool writes_any_of(const Step& step, const std::set<RowKey>& rows) {
  return std::ranges::any_of(step.writes,
                             [&](const auto& write) { return rows.contains(write.row); });
}

bool lacks_any_of(const Step& schema_change, const std::set<int>& fields) {
  return std::ranges::any_of(fields, [&](int id) { return !schema_change.columns->contains(id); });
}

bool outlives_the_rows(const Step& step) {
  return is(step, {kOverwrite, kRestore, kConfig, kBases});
}

bool may_forbid_nulls(const Step& step) {
  const pb::Transaction& message = step.transaction.to_proto();
  return is(step, {kMerge, kProject}) && !message.merge().preserves_nullability() &&
         !message.project().preserves_nullability();
}

bool writes_values(const Step& step) {
  return is(step, {kAppend, kUpdate, kUpdateInPlace, kReplacement, kOverlay});
}

bool edits_metadata(const Step& step) {
  return step.transaction.to_proto().update_config().has_table_metadata_updates();
}

/// Such keys can be compared only with others of the kind.
bool has_exact_filter(const Step& step) {
  return step.transaction.to_proto().update().inserted_rows().has_exact();
}

bool brings_tagged_entry(const Step& rewrite) {
  const auto& entry = rewrite.transaction.intent().reuse_entry;
  return entry && entry->index_version() > 0;
}

bool carries_indices(const Step& rewrite) {
  return rewrite.transaction.intent().reuse_entry ||
         rewrite.transaction.to_proto().rewrite().rewritten_indices_size() > 0;
}

/// One pair of steps, with the questions that the rules ask about it.
class Pair {
 public:
  explicit Pair(const Encounter& encounter)
      : encounter_(encounter),
        mine_(encounter.mine),
        theirs_(*encounter.theirs.step),
        same_fragment_(overlap(encounter.fragments, encounter.theirs.fragments)),
        same_field_(overlap(mine_.fields, theirs_.fields)) {}

  Allowed allowed() const {
    if (mine_.kind == kMemWal || theirs_.kind == kMemWal) return Allowed::kEither;
    if (is(theirs_, {kOverwrite, kRestore}) && !outlives_the_rows(mine_)) return Allowed::kFinal;
    if ((may_forbid_nulls(mine_) && writes_values(theirs_)) ||
        (may_forbid_nulls(theirs_) && writes_values(mine_))) {
      return Allowed::kRetryable;
    }
    switch (mine_.kind) {
      case kAppend:
        return retry_if(append_conflicts());
      case kDelete:
      case kUpdate:
        return retry_if(upsert_conflicts() || row_change_conflicts());
      case kUpdateInPlace:
        return retry_if(update_in_place_conflicts());
      case kReplacement:
      case kOverlay:
        return column_write();
      case kRewrite:
        if (theirs_.kind == kRewrite && same_fragment_ && brings_tagged_entry(mine_))
          return Allowed::kFinal;
        return retry_if(rewrite_conflicts());
      case kIndex:
        return retry_if(index_conflicts());
      case kMerge:
        return theirs_.kind == kProject ? Allowed::kFinal : retry_if(merge_conflicts());
      case kProject:
        return retry_if(is(theirs_, {kMerge, kProject}));
      case kOverwrite:
        return retry_if(theirs_.kind == kOverwrite);
      case kRestore:
        return edits_metadata(theirs_) ? Allowed::kFinal : Allowed::kNone;
      default:
        return same_property() ? Allowed::kFinal : Allowed::kNone;
    }
  }

 private:
  bool same_property() const {
    return std::ranges::any_of(mine_.properties, [&](const auto& property) {
      return theirs_.properties.contains(property.first);
    });
  }

  /// Its only column was dropped. Or one that it carries was cast, or was dropped and its id given
  /// to another.
  bool append_conflicts() const {
    if (!is(theirs_, {kMerge, kProject})) return false;
    if (lacks_any_of(theirs_, mine_.fields)) return true;
    return std::ranges::any_of(encounter_.job.read->contents.columns, [&](const auto& column) {
      const auto rebinds = [&](const VersionPtr& later) {
        return later->number() > encounter_.version.number() &&
               later->contents.columns.contains(column.first);
      };
      return !theirs_.columns->contains(column.first) &&
             (theirs_.kind == kMerge || std::ranges::any_of(encounter_.history.versions, rebinds));
    });
  }

  bool upsert_conflicts() const {
    return mine_.claims && is(theirs_, {kAppend, kUpdate, kUpdateInPlace}) &&
           (overlap(*mine_.claims, theirs_.claims.value_or(*mine_.claims)) ||
            has_exact_filter(mine_) != has_exact_filter(theirs_));
  }

  /// A stock Update's record does not tell the rows that it moved from those deleted before.
  bool may_have_moved_my_rows() const {
    const auto is_gone = [&](RowKey row) {
      return !encounter_.version.contents.rows.contains(row);
    };
    return encounter_.version.foreign() && same_fragment_ &&
           (std::ranges::any_of(mine_.deleted, is_gone) ||
            std::ranges::any_of(mine_.writes, is_gone, &CellWrite::row));
  }

  bool row_change_conflicts() const {
    switch (theirs_.kind) {
      case kDelete:
        return must_conflict(encounter_);
      case kUpdate:
        return must_conflict(encounter_) || may_have_moved_my_rows();
      case kUpdateInPlace:
      case kReplacement:
        return same_fragment_;
      case kOverlay:
        return writes_any_of(theirs_, mine_.moved);
      case kRewrite:
        return same_fragment_ && !theirs_.proved;
      default:
        return theirs_.kind == kMerge;
    }
  }

  bool update_in_place_conflicts() const {
    if (theirs_.kind == kOverlay) return same_fragment_ && same_field_;
    if (theirs_.kind == kProject) return lacks_any_of(theirs_, mine_.fields);
    return theirs_.kind == kMerge || (same_fragment_ && theirs_.kind != kIndex);
  }

  /// A DataReplacement or a DataOverlay.
  Allowed column_write() const {
    const bool replaces = mine_.kind == kReplacement;
    const Allowed target_lost = replaces ? Allowed::kFinal : Allowed::kRetryable;
    const auto is_gone = [&](auto id) { return !encounter_.version.layout.contains(id); };
    if (is(theirs_, {kDelete, kUpdate}) && same_fragment_ &&
        std::ranges::any_of(mine_.fragments, is_gone)) {
      return theirs_.kind == kUpdate ? Allowed::kEither : target_lost;
    }
    switch (theirs_.kind) {
      case kUpdate:
        return retry_if(replaces ? same_fragment_
                                 : must_conflict(encounter_) || may_have_moved_my_rows());
      case kUpdateInPlace:
      case kReplacement:
        return retry_if(replaces && same_fragment_ && same_field_);
      case kIndex:
        return retry_if(replaces && same_field_);
      case kRewrite:
        return retry_if(same_fragment_);
      case kProject:
        return lacks_any_of(theirs_, mine_.fields) ? target_lost : Allowed::kNone;
      default:
        return retry_if(theirs_.kind == kMerge);
    }
  }

  bool rewrite_conflicts() const {
    if (is(theirs_, {kDelete, kUpdate})) return same_fragment_ && !mine_.proved;
    if (is(theirs_, {kRewrite, kIndex}) && carries_indices(mine_)) return true;
    // Under a tagged history, a write in place also withdraws fragments that share its ancestors.
    if (is(theirs_, {kUpdateInPlace, kReplacement}) && has_tagged_history(encounter_.version))
      return true;
    return same_fragment_ || theirs_.kind == kMerge;
  }

  bool index_conflicts() const {
    if (is(theirs_, {kMerge, kProject})) return lacks_any_of(theirs_, mine_.fields);
    if (theirs_.kind == kRewrite) return same_fragment_ || carries_indices(theirs_);
    return is(theirs_, {kIndex, kReplacement}) && same_field_;  // An index is named for its field.
  }

  bool merge_conflicts() const {
    const bool only_inserts =
        theirs_.kind == kUpdate && theirs_.deleted.empty() && theirs_.moved.empty();
    if (mine_.transaction.intent().leave_new_rows_null &&
        (is(theirs_, {kAppend, kDelete}) || only_inserts)) {
      const Columns& carried = encounter_.theirs.job->read->contents.columns;
      return theirs_.kind != kDelete && carried.rbegin()->first >= mine_.columns->rbegin()->first;
    }
    return !is(theirs_, {kIndex, kReserve, kConfig, kBases});
  }

  const Encounter& encounter_;
  const Step& mine_;
  const Step& theirs_;
  bool same_fragment_;
  bool same_field_;
};

void restore(const Step& step, Contents& contents) {
  const auto properties = std::exchange(contents, step.restored->contents).properties;
  if (!step.keeps_upkeep_settings) return;
  const auto is_setting = [](const auto& property) {
    return property.first.starts_with("tiltyard.");
  };
  std::erase_if(contents.properties, is_setting);
  std::ranges::copy_if(properties, std::inserter(contents.properties, contents.properties.end()),
                       is_setting);
}

void write_cell(const Step& step, const CellWrite& write, const Contents& read,
                Contents& contents) {
  const auto row = contents.rows.find(write.row);
  if (row == contents.rows.end()) return;
  Value& cell = row->second.cells.at(write.field);
  // An overlay wins over what it did not see, whichever of the two commits first. Any other write
  // that meets a changed cell should have been refused, and the rows will show that it was not.
  if (step.kind == kOverlay || step.kind == kMerge ||
      cell == read.rows.at(write.row).cells.at(write.field)) {
    cell = write.value;
  }
}

}  // namespace

bool fits(const RowWrite& write, const Columns& columns) {
  if (columns.empty()) return write.kind != RowWriteKind::kDeleteKeys;
  if (write.kind == RowWriteKind::kUpsert) return write.columns == columns;
  // A struct comes whole or not at all.
  const auto members = std::ranges::count_if(write.columns, is_nested);
  return std::ranges::includes(columns, write.columns) &&
         (members == 0 || members == std::ranges::count_if(columns, is_nested));
}

bool is_barred_by_tagged_history(const Step& step, const Scan& version) {
  const bool is_tagged = has_tagged_history(version);
  if (step.kind == kOverlay) return is_tagged;
  if (step.kind != kRewrite || !(is_tagged || brings_tagged_entry(step))) return false;
  const Intent& intent = step.transaction.intent();
  const auto has_overlays = [&version](std::uint32_t id) {
    return version.layout.contains(id) && version.fragment(id).overlays_size() > 0;
  };
  return (!intent.reuse_entry && !intent.keeps_row_order) ||
         step.transaction.to_proto().rewrite().rewritten_indices_size() > 0 ||
         std::ranges::any_of(step.fragments, has_overlays);
}

Step resolve_row_write(const Step& step, const TableVersion& parent, const Contents& contents) {
  const RowWrite& write = *step.row_write;
  Step resolved = step;
  if (parent.number() == 0) {
    resolved.kind = kOverwrite;
    resolved.columns = write.columns;
    resolved.properties["tiltyard.upkeep"] = "on";
  }
  if (write.key == std::set{kClaimField} && step.kind == kUpdate) resolved.claims.emplace();
  auto& [inserted, updated, deleted] = resolved.counts;
  for (const Cells& cells : write.rows) {
    bool matched = false;
    for (const auto& [key, row] : contents.rows) {
      const auto agrees = [&, &stored = row.cells](int field) {
        return stored.at(field) == cells.at(field);
      };
      if (write.kind == RowWriteKind::kInsert || !std::ranges::all_of(write.key, agrees)) continue;
      matched = true;
      resolved.deleted.insert(key);
      if (parent.contents.rows.contains(key)) resolved.fragments.insert(row.address.fragment);
      ++(step.kind == kDelete ? deleted : updated);
      if (step.kind == kDelete) continue;
      resolved.moved.insert(key);
      resolved.predecessors[cells[kKeyField]] = key;
    }
    if (step.kind == kDelete) continue;
    resolved.inserted.push_back(cells);
    inserted += matched ? 0 : 1;
    if (!matched && resolved.claims) resolved.claims->insert(cells[kClaimField]);
  }
  return resolved;
}

void apply_step(const Step& step, std::uint64_t version, Contents& contents) {
  const Contents& read = step.seen->contents;
  if (step.restored) restore(step, contents);
  if (step.kind == kOverwrite) {
    contents.rows.clear();
    contents.properties.erase(kGenerationProperty);
  }
  if (step.columns) {
    contents.columns = *step.columns;
    for (auto& [key, row] : contents.rows) {
      for (int field = 0; field < kFieldLimit; ++field) {
        if (!contents.columns.contains(field)) row.cells.at(field) = kNull;
      }
    }
  }
  // What is written to a column that has been dropped since is gone with it.
  const Columns& known = step.row_write ? step.row_write->columns : read.columns;
  const Columns& written = step.columns ? *step.columns : known;
  const auto still_exists = [&](int field) {
    return written.contains(field) && contents.columns.contains(field) &&
           written.at(field) == contents.columns.at(field);
  };

  std::map<RowKey, Row> successors;
  for (const auto& [key, predecessor] : step.predecessors)
    successors[key] = contents.rows.at(predecessor);
  for (const RowKey key : step.deleted) contents.rows.erase(key);
  for (const CellWrite& write : step.writes) {
    if (still_exists(write.field)) write_cell(step, write, read, contents);
  }
  for (const RowKey key : step.stamped) {
    if (contents.rows.contains(key)) contents.rows.at(key).updated_at = version;
  }
  for (const Cells& cells : step.inserted) {
    Row& row = contents.rows[cells[kKeyField]] = {.created_at = version, .updated_at = version};
    if (const auto earlier = successors.find(cells[kKeyField]); earlier != successors.end()) {
      row.row_id = earlier->second.row_id;
      row.created_at = earlier->second.created_at;
    }
    for (int field = 0; field < kFieldLimit; ++field) {
      if (still_exists(field)) row.cells.at(field) = cells.at(field);
    }
  }
  for (const auto& [key, value] : step.properties) contents.properties[key] = value;
}

bool must_conflict(const Encounter& encounter) {
  const Step& mine = encounter.mine;
  const Step& theirs = *encounter.theirs.step;
  if (is(theirs, {kOverwrite, kRestore})) {
    return encounter.job.read->number() == 0 || !outlives_the_rows(mine);
  }
  return overlap(mine.deleted, theirs.moved) || writes_any_of(mine, theirs.moved) ||
         overlap(mine.moved, theirs.deleted) ||
         (mine.claims && theirs.claims && overlap(*mine.claims, *theirs.claims));
}

Allowed allowed_conflict(const Encounter& encounter) { return Pair(encounter).allowed(); }

}  // namespace tiltyard::sim
