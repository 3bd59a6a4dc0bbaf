#include "core/resolve/row_rules.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_format.h>

#include "core/index/transition.h"
#include "core/table/columns.h"

namespace tiltyard::core {
namespace {

constexpr std::uint64_t kRowsNamed = 16;

Verdict fragment_conflict(const char* action, const Bitmap& fragments) {
  return Verdict::retry(absl::StrFormat("%s fragment %d", action, fragments.min()), fragments);
}

Verdict row_conflict(const char* action, std::uint32_t fragment, const Bitmap& offsets) {
  Verdict verdict =
      Verdict::retry(absl::StrFormat("%s row %d:%d", action, fragment, offsets.min()), {fragment});
  if (offsets.size() > 1) verdict.reason += absl::StrFormat(" and %d more", offsets.size() - 1);
  for (std::uint32_t i = 0; i < std::min(offsets.size(), kRowsNamed); ++i) {
    verdict.rows.push_back({fragment, offsets.select(i)});
  }
  return verdict;
}

template <class Mine, class Theirs>
bool share_a_field(const Mine& mine, const Theirs& theirs) {
  return std::ranges::any_of(mine, [&](std::int64_t a) {
    return a >= 0 && std::ranges::any_of(theirs, [a](std::int64_t b) { return a == b; });
  });
}

/// Which of `offsets` an overlay gives a value for. All of them, if it cannot be read.
Bitmap overlaid_among(const pb::DataOverlayFile& overlay, const Bitmap& offsets) {
  Bitmap covered;
  const auto cover = [&](const std::string& bytes) {
    covered |= Bitmap::parse(bytes).value_or(offsets) & offsets;
  };
  if (!overlay.has_field_coverage()) cover(overlay.shared_offset_bitmap());
  for (const auto& bytes : overlay.field_coverage().offset_bitmaps()) cover(bytes);
  return covered;
}

/// The fields of `schema` that a group's new fragments hold. Any other field had been dropped
/// before the Rewrite, so its values do not matter.
Fields fields_copied(const pb::RewriteGroup& group, const Fields& schema) {
  std::set<std::int32_t> held;
  for (const auto& fragment : group.new_fragments()) {
    for (const auto& file : fragment.files())
      held.insert(file.fields().begin(), file.fields().end());
  }
  Fields copied;
  for (const pb::Field& field : schema) {
    if (held.contains(field.id())) *copied.Add() = field;
  }
  return copied;
}

Verdict unproved_order(const char* action, const Bitmap& fragments) {
  Verdict verdict = fragment_conflict(action, fragments);
  verdict.reason +=
      ", and where the Rewrite puts its rows is not proved. Submit rewrites with keeps_row_order "
      "(--ordered-rewrites) or row_sources, or set others_keep_row_order for other writers'";
  return verdict;
}

}  // namespace

Verdict rows_over_rows(const Race& race) {
  const auto& [mine, theirs, head] = race;
  if (mine.in_place() || theirs.in_place()) return fragments_overlap(race);
  if (mine.transaction.has_deletion() && theirs.transaction.has_deletion()) return {};

  const char* action = theirs.transaction.has_update() ? "updated" : "deleted";
  const Bitmap emptied = theirs.emptied();
  for (const auto& [id, offsets] : mine.rows) {
    if (emptied.contains(id)) return row_conflict(action, id, offsets);
    const auto lost = theirs.rows.find(id);
    if (lost != theirs.rows.end() && lost->second.intersects(offsets)) {
      return row_conflict(action, id, lost->second & offsets);
    }
  }
  return {};
}

Verdict fragments_overlap(const Race& race) {
  const Bitmap shared = race.mine.touched() & race.theirs.touched();
  return shared.empty() ? Verdict{} : fragment_conflict("changed", shared);
}

Verdict keys_collide(const Race& race) {
  const auto& [mine, theirs, head] = race;
  if (!mine.keys) return {};
  if (!theirs.keys) return Verdict::retry("added rows without saying which keys they have");
  if (may_share_key(*mine.keys, *theirs.keys))
    return Verdict::retry("may have inserted the same key");
  return {};
}

Verdict update_over_overlay(const Race& race) {
  const auto& [mine, theirs, head] = race;
  const Bitmap touched = mine.touched();
  for (const auto& group : theirs.transaction.data_overlay().groups()) {
    const auto id = static_cast<std::uint32_t>(group.fragment_id());
    if (!touched.contains(id)) continue;
    for (const auto& overlay : group.overlays()) {
      if (share_a_field(overlay.data_file().fields(),
                        mine.transaction.update().fields_modified())) {
        return fragment_conflict("overlaid a rewritten column of", {id});
      }
      const auto moved = mine.rows.find(id);
      if (moved == mine.rows.end()) continue;
      const Bitmap stale_rows = overlaid_among(overlay, moved->second);
      if (!stale_rows.empty()) return row_conflict("overlaid", id, stale_rows);
    }
  }
  return {};
}

Verdict replacement_over_rows(const Race& race) {
  const auto& [mine, theirs, head] = race;
  if (const Bitmap gone = mine.touched() & theirs.emptied(); !gone.empty()) {
    return Verdict::incompatible(absl::StrFormat("removed fragment %d", gone.min()), gone);
  }
  if (!theirs.transaction.has_update()) return {};
  const Bitmap touched = theirs.touched();
  for (const auto& group : mine.transaction.data_replacement().replacements()) {
    const auto id = static_cast<std::uint32_t>(group.fragment_id());
    if (theirs.rows.contains(id)) return fragment_conflict("moved rows out of", {id});
    if (touched.contains(id) &&
        share_a_field(group.new_file().fields(), theirs.transaction.update().fields_modified())) {
      return fragment_conflict("rewrote the same column of", {id});
    }
  }
  return {};
}

Verdict replacement_over_replacement(const Race& race) {
  std::map<std::uint64_t, const pb::DataFile*> replaced;
  for (const auto& group : race.theirs.transaction.data_replacement().replacements()) {
    replaced[group.fragment_id()] = &group.new_file();
  }
  for (const auto& group : race.mine.transaction.data_replacement().replacements()) {
    const auto theirs = replaced.find(group.fragment_id());
    if (theirs != replaced.end() &&
        share_a_field(group.new_file().fields(), theirs->second->fields())) {
      return fragment_conflict("replaced the same column of",
                               {static_cast<std::uint32_t>(group.fragment_id())});
    }
  }
  return {};
}

Verdict overlay_over_rows(const Race& race) {
  const auto& [mine, theirs, head] = race;
  if (const Bitmap gone = mine.touched() & theirs.emptied(); !gone.empty()) {
    return fragment_conflict("removed", gone);
  }
  if (!theirs.transaction.has_update()) return {};
  for (const auto& group : mine.transaction.data_overlay().groups()) {
    const auto moved = theirs.rows.find(group.fragment_id());
    if (moved == theirs.rows.end()) continue;
    for (const auto& overlay : group.overlays()) {
      const Bitmap missed = overlaid_among(overlay, moved->second);
      if (!missed.empty()) return row_conflict("moved", moved->first, missed);
    }
  }
  return {};
}

Verdict rows_over_rewrite(const Race& race) {
  const auto& [mine, theirs, head] = race;
  const Bitmap shared = mine.touched() & theirs.touched();
  if (shared.empty()) return {};
  if (mine.in_place()) return fragment_conflict("rewrote", shared);
  if (!theirs.row_maps) return unproved_order("rewrote", shared);

  const auto& groups = theirs.transaction.rewrite().groups();
  const Fields& known = (mine.read_state ? *mine.read_state : head).header.fields();
  for (int i = 0; i < groups.size(); ++i) {
    if (!shared.intersects(fragment_ids(groups[i].old_fragments()))) continue;
    const Fields copied = fields_copied(groups[i], known);
    for (const auto& scanned : groups[i].old_fragments()) {
      const auto id = static_cast<std::uint32_t>(scanned.id());
      if (!shared.contains(id)) continue;
      if (!same_base_values(mine.seen.at(id), scanned, copied)) {
        return fragment_conflict("rewrote other values of", {id});
      }
      const Bitmap* survivors = (*theirs.row_maps)[i].survivors_of(id);
      const Bitmap dropped =
          survivors != nullptr ? mine.rows.at(id) - *survivors : mine.rows.at(id);
      if (!dropped.empty()) return row_conflict("did not keep", id, dropped);
    }
  }
  return {};
}

Verdict rewrite_over_rows(const Race& race) {
  const auto& [mine, theirs, head] = race;
  const Bitmap shared = mine.touched() & theirs.touched();
  if (shared.empty()) return {};
  if (theirs.in_place()) return fragment_conflict("rewrote columns of", shared);
  return mine.row_maps ? Verdict{} : unproved_order("took rows from", shared);
}

}  // namespace tiltyard::core
