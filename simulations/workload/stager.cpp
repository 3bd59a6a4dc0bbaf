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
  Columns columns{{kKeyField, "key"},
                  {kClaimField, workshop_.features.primary_key ? kPrimaryKeyName : "claim"}};
  const auto add = [&](int field, const std::string& prefix) {
    columns[field] = absl::StrFormat("%sc%d", prefix, fresh());
  };
  if (workshop_.features.nested) {
    const std::string prefix = absl::StrFormat("s%d.", fresh());
    add(kStructField + 1, prefix);
    add(kStructField + 2, prefix);
    add(kStructField + 3, "");
  } else {
    add(kFirstValueField, "");
    add(kFirstValueField + 1, "");
  }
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
  core::EncodedFile file = core::encode_data_file(batch_of(columns, rows), {.major = 2, .minor = 0},
                                                  file_name + ".lance");
  put("data/" + file.fragment.files(0).path(), std::move(file.bytes));
  return file.fragment.files(0);
}

Fragment Stager::write_fragment(const Columns& columns, const std::vector<Cells>& rows) {
  // The last column may get a file of its own, which dropping it removes: that frees its field id.
  Columns together = columns;
  Fragment fragment;
  fragment.set_physical_rows(rows.size());
  if (random().chance(0.3) && !is_nested(*columns.rbegin())) {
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

}  // namespace tiltyard::sim
