#include "simulations/workload/stager.h"

#include <algorithm>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/uuid.h"
#include "core/columns/file_writer.h"
#include "core/table/table_state.h"

namespace tiltyard::sim {

void Workshop::keep(FragmentRange reservation) {
  for (std::uint32_t id = std::max(reservation.first, reserved_end);
       id < reservation.first + reservation.count; reserved_end = ++id) {
    reserved_ids.push_back(id);
  }
}

Stager::Stager(Workshop& workshop, VersionPtr read, Author author)
    : workshop_(workshop), stock_(author == Author::kStockWriter), job_{.read = std::move(read)} {
  job_.name = absl::StrFormat("job-%d", fresh());
  job_.fingerprinted = !stock_ && job_.read->number() > 0 && random().chance(0.7);
}

std::vector<RowKey> Stager::pick_rows(std::size_t count) {
  std::vector<RowKey> rows;
  for (const auto& [key, row] : read().contents.rows) {
    if (!picked_.contains(key)) rows.push_back(key);
  }
  rows = random().sample(std::move(rows), count);
  picked_.insert(rows.begin(), rows.end());
  return rows;
}

Version Stager::read_version() const {
  return {read().number(), job_.fingerprinted ? core::fingerprint_of(read().file.manifest) : 0};
}

std::string Stager::fresh_uuid() { return core::uuid_bytes_from(std::to_string(fresh())); }

int Stager::pick_value_field() {
  const Columns& columns = read().contents.columns;
  const auto place = random().between(kFirstValueField, columns.size() - 1);
  return std::next(columns.begin(), static_cast<std::ptrdiff_t>(place))->first;
}

Columns Stager::new_columns() {
  Columns columns{{kKeyField, "key"}, {kClaimField, "claim"}};
  for (const int field : {kFirstValueField, kFirstValueField + 1})
    columns[field] = absl::StrFormat("c%d", fresh());
  return columns;
}

Cells Stager::new_row(const Columns& columns) {
  Cells cells{};
  for (const auto& [field, name] : columns) {
    if (field != kClaimField) cells.at(field) = fresh();
  }
  return cells;
}

Step& Stager::add_step(Kind kind, Transaction transaction) {
  const std::string key = std::to_string(fresh());
  if (job_.steps.empty()) job_.key = key;
  transaction.set_uuid(uuid_for_key(key));
  return job_.steps.emplace_back(Step{kind, std::move(transaction), seen_});
}

void Stager::put(const std::string& path, std::string bytes) {
  workshop_.disk.put(path, std::move(bytes));
  job_.paths.push_back(path);
}

pb::DataFile Stager::write_file(const Columns& columns, const std::vector<Cells>& rows) {
  std::string file_name = std::to_string(fresh());
  if (rows.size() == 1) file_name += kKeyInFileName + std::to_string(rows[0][kKeyField]);
  core::Batch batch{.values = {.length = rows.size()}};
  pb::Schema schema = schema_of(columns);
  for (pb::Field& field : *schema.mutable_fields()) {
    core::Column& column = batch.values.children.emplace_back(core::Column{.length = rows.size()});
    for (const Cells& cells : rows) core::append_integer(column.data, cells.at(field.id()));
    batch.type.children.push_back(core::ColumnType::of(std::move(field)).value());
  }
  core::EncodedFile file =
      core::encode_data_file(batch, {.major = 2, .minor = 0}, file_name + ".lance");
  put("data/" + file.fragment.files(0).path(), std::move(file.bytes));
  return file.fragment.files(0);
}

Fragment Stager::write_fragment(const Columns& columns, const std::vector<Cells>& rows) {
  // The last column may get a file of its own, which dropping it removes: that frees its field id.
  Columns together = columns;
  Fragment fragment;
  fragment.set_physical_rows(rows.size());
  if (random().chance(0.3)) {
    *fragment.add_files() = write_file({*columns.rbegin()}, rows);
    together.erase(columns.rbegin()->first);
  }
  *fragment.add_files() = write_file(together, rows);
  return fragment;
}

pb::Uuid Stager::write_index(const IndexEntries& entries) {
  pb::Uuid uuid;
  uuid.set_uuid(fresh_uuid());
  put(path_of_index_file(uuid), encode_entries(entries));
  return uuid;
}

pb::Schema schema_of(const Columns& columns) {
  pb::Schema schema;
  for (const auto& [id, name] : columns) {
    pb::Field& field = *schema.add_fields();
    field.set_id(id);
    field.set_parent_id(-1);
    field.set_name(name);
    field.set_logical_type("uint32");
    field.set_nullable(true);
  }
  return schema;
}

}  // namespace tiltyard::sim
