#include "core/resolve/schema_rules.h"

#include <algorithm>
#include <optional>
#include <set>

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include "core/change/transaction_files.h"
#include "core/table/columns.h"
#include "core/table/schema.h"

namespace tiltyard::core {
namespace {

bool may_forbid_nulls(const Change& change) {
  const pb::Transaction& transaction = change.transaction;
  return (transaction.has_project() && !transaction.project().preserves_nullability()) ||
         (transaction.has_merge() && !transaction.merge().preserves_nullability());
}

bool writes_values(const Change& change) {
  const pb::Transaction& transaction = change.transaction;
  return transaction.has_append() || transaction.has_update() ||
         transaction.has_data_replacement() || transaction.has_data_overlay();
}

bool has_effect(const pb::UpdateMap& map) { return map.replace() || !map.update_entries().empty(); }

bool changes_schema_metadata(const pb::UpdateConfig& config) {
  return has_effect(config.schema_metadata_updates()) ||
         std::ranges::any_of(config.field_metadata_updates(),
                             [](const auto& entry) { return has_effect(entry.second); });
}

/// The fields that a change writes or indexes, but that `schema` lacks.
std::set<std::int32_t> written_fields_missing_from(const Change& change, const Fields& schema) {
  std::set<std::int32_t> fields;
  if (change.transaction.has_update()) {
    const auto& modified = change.transaction.update().fields_modified();
    fields.insert(modified.begin(), modified.end());
  } else {
    for (const auto& segment : change.transaction.create_index().new_indices()) {
      fields.insert(segment.fields().begin(), segment.fields().end());
    }
    for (const auto& file : change.files) fields.insert(file.fields().begin(), file.fields().end());
  }
  for (const auto& field : schema) fields.erase(field.id());
  fields.erase(fields.begin(), fields.lower_bound(0));
  return fields;
}

std::string dropped_field(const Change& mine, std::int32_t field) {
  return absl::StrFormat("dropped field %d (%s)", field,
                         FieldTree(mine.read_state->header.fields()).path(field));
}

Verdict new_fragments_keep_a_column(const Race& race) {
  const FieldTree schema(race.theirs.transaction.project().schema());
  for (const pb::DataFragment* fragment : new_fragments(race.mine.transaction)) {
    if (stores_a_column(*fragment, schema)) continue;
    return Verdict::retry("dropped every column of the new fragment of " +
                          fragment->files(0).path());
  }
  return {};
}

/// The config keys that a change sets, and those that it sets or deletes.
struct ConfigKeys {
  explicit ConfigKeys(const pb::Transaction& transaction) {
    for (const auto& [key, value] : transaction.overwrite().config_upsert_values()) set.insert(key);
    named = set;
    for (const auto& entry : transaction.update_config().config_updates().update_entries()) {
      if (entry.has_value()) set.insert(entry.key());
      named.insert(entry.key());
    }
  }

  std::set<std::string> set;
  std::set<std::string> named;
};

Verdict config_key_clash(const Race& race) {
  const ConfigKeys mine(race.mine.transaction);
  const ConfigKeys theirs(race.theirs.transaction);
  for (const std::string& key : mine.named) {
    if (theirs.set.contains(key) || (mine.set.contains(key) && theirs.named.contains(key))) {
      return Verdict::incompatible(
          absl::StrFormat("changed the config key \"%s\"", absl::Utf8SafeCEscape(key)));
    }
  }
  return {};
}

bool table_metadata_clash(const pb::UpdateMap& mine, const pb::UpdateMap& theirs) {
  if (!has_effect(mine) || !has_effect(theirs)) return false;
  std::set<std::string> keys;
  for (const auto& entry : mine.update_entries()) keys.insert(entry.key());
  return mine.replace() || theirs.replace() ||
         std::ranges::any_of(theirs.update_entries(),
                             [&](const auto& entry) { return keys.contains(entry.key()); });
}

}  // namespace

Verdict nullability_guard(const Race& race) {
  const auto& [mine, theirs, head] = race;
  if (may_forbid_nulls(theirs) && writes_values(mine)) {
    return Verdict::retry("may have made a column non-nullable");
  }
  if (may_forbid_nulls(mine) && writes_values(theirs)) {
    return Verdict::retry("wrote values that may be null");
  }
  return {};
}

Verdict metadata_guard(const Race& race) {
  const bool config_is_mine = race.mine.transaction.has_update_config();
  const pb::UpdateConfig& config =
      (config_is_mine ? race.mine : race.theirs).transaction.update_config();
  const pb::Transaction& other = (config_is_mine ? race.theirs : race.mine).transaction;
  const char* reason = config_is_mine ? "replaced the metadata to be changed"
                                      : "changed metadata that this would replace";
  if ((other.has_merge() || other.has_project()) && changes_schema_metadata(config)) {
    return Verdict::retry(reason);
  }
  if (other.has_restore() &&
      (changes_schema_metadata(config) || has_effect(config.table_metadata_updates()))) {
    return Verdict::incompatible(reason);
  }
  return {};
}

Verdict append_over_merge(const Race& race) {
  // A cast gives a column a new id, and the appended values would read as null.
  const auto gone =
      written_fields_missing_from(race.mine, race.theirs.transaction.merge().schema());
  if (gone.empty()) return {};
  return Verdict::retry("cast or " + dropped_field(race.mine, *gone.begin()));
}

Verdict values_over_project(const Race& race) {
  const auto gone =
      written_fields_missing_from(race.mine, race.theirs.transaction.project().schema());
  if (gone.empty()) return new_fragments_keep_a_column(race);
  return Verdict::retry(dropped_field(race.mine, *gone.begin()));
}

Verdict overwrite_over_config(const Race& race) {
  if (Verdict clash = config_key_clash(race); clash.refuses()) return clash;
  return race.theirs.transaction.has_overwrite() ? Verdict::retry("replaced the table") : Verdict{};
}

Verdict replacement_over_project(const Race& race) {
  const Verdict verdict = values_over_project(race);
  return verdict.refuses() ? Verdict::incompatible(verdict.reason) : verdict;
}

Verdict config_over_config(const Race& race) {
  if (Verdict clash = config_key_clash(race); clash.refuses()) return clash;
  const pb::UpdateConfig& mine = race.mine.transaction.update_config();
  const pb::UpdateConfig& theirs = race.theirs.transaction.update_config();
  if (race.theirs.transaction.has_overwrite() && changes_schema_metadata(mine)) {
    return Verdict::incompatible("replaced the schema");
  }
  if (has_effect(mine.schema_metadata_updates()) && has_effect(theirs.schema_metadata_updates())) {
    return Verdict::incompatible("changed the schema's metadata");
  }
  Bitmap fields;
  for (const auto& [id, updates] : mine.field_metadata_updates()) {
    if (theirs.field_metadata_updates().contains(id)) fields.add(id);
  }
  if (!fields.empty()) {
    return Verdict::incompatible(absl::StrFormat("changed the metadata of field %d", fields.min()));
  }
  if (table_metadata_clash(mine.table_metadata_updates(), theirs.table_metadata_updates())) {
    return Verdict::incompatible("changed the same table metadata");
  }
  return {};
}

Verdict bases_over_bases(const Race& race) {
  for (const auto& mine : race.mine.transaction.update_bases().new_bases()) {
    for (const auto& theirs : race.theirs.transaction.update_bases().new_bases()) {
      if ((mine.id() != 0 && mine.id() == theirs.id()) || mine.path() == theirs.path() ||
          (mine.has_name() && theirs.has_name() && mine.name() == theirs.name())) {
        return Verdict::incompatible("added a base of the same id, name or path");
      }
    }
  }
  return {};
}

Verdict append_over_project(const Race& race) {
  const auto gone =
      written_fields_missing_from(race.mine, race.theirs.transaction.project().schema());
  for (const auto& field : race.head.header.fields()) {
    if (gone.contains(field.id())) {
      return Verdict::retry(dropped_field(race.mine, field.id()) +
                            ", whose id is now another column's");
    }
  }
  return new_fragments_keep_a_column(race);
}

Verdict merge_over_rows(const Race& race) {
  // A row that has moved would lose the value that the Merge computed for it.
  if (race.theirs.transaction.has_update() && !race.theirs.touched().empty())
    return Verdict::retry("updated rows");
  if (race.mine.leave_new_rows_null) return {};
  return Verdict::retry(
      "changed the table's rows. A Merge that only adds nullable columns can ask for "
      "leave_new_rows_null");
}

}  // namespace tiltyard::core
