// Steps that write, add and drop columns.
#include <algorithm>
#include <map>
#include <utility>

#include "simulations/model/upkeep_referee.h"
#include "simulations/workload/stager.h"

namespace tiltyard::sim {
namespace {

/// `fragment` with `file` in place of whatever held its fields.
Fragment with_column(Fragment fragment, const pb::DataFile& file) {
  constexpr int kSuperseded = -2;
  for (pb::DataFile& held : *fragment.mutable_files()) {
    for (const int field : file.fields())
      std::replace(held.mutable_fields()->begin(), held.mutable_fields()->end(), field,
                   kSuperseded);
  }
  *fragment.add_files() = file;
  return fragment;
}

/// The column that is written, and for a member of the struct, the others too.
Columns with_siblings(const Columns& columns, int field) {
  const auto& written = *columns.find(field);
  Columns together = {written};
  if (is_nested(written))
    std::ranges::copy_if(columns, std::inserter(together, together.end()), is_nested);
  return together;
}

/// Lance takes the id after the highest that the schema or any file has.
int next_field_id(const TableVersion& version) {
  int highest = version.contents.columns.rbegin()->first;
  const auto consider = [&](const pb::DataFile& file) {
    highest = std::max(highest, std::ranges::max(file.fields()));
  };
  for (const Fragment& fragment : version.file.manifest.fragments()) {
    std::ranges::for_each(fragment.files(), consider);
    std::ranges::for_each(fragment.overlays(), consider, &pb::DataOverlayFile::data_file);
  }
  return highest + 1;
}

}  // namespace

auto Stager::write_column(const Columns& columns, int field, const std::vector<RowKey>& rows,
                          Extent extent, std::vector<CellWrite>& writes)
    -> std::vector<ColumnWrite> {
  std::map<std::uint32_t, Ids> changed;
  for (const RowKey key : rows) changed[row(key).address.fragment].insert(row(key).address.offset);
  // A new member gets a file of its own. So does an overlay, which leaves the old file in use.
  const bool replaces =
      extent == Extent::kWholeFragments && read().contents.columns.contains(field);
  const Columns stored = replaces ? with_siblings(columns, field) : Columns{*columns.find(field)};
  std::vector<ColumnWrite> written;
  for (const auto& [id, offsets] : changed) {
    const std::vector<RowKey>& keys = read().layout.at(id);
    std::vector<Cells> values;
    for (std::uint32_t offset = 0; offset < keys.size(); ++offset) {
      if (extent == Extent::kChangedRows && !offsets.contains(offset)) continue;
      Cells& cells = values.emplace_back(keys[offset] == kNull ? Cells{} : row(keys[offset]).cells);
      if (!offsets.contains(offset)) continue;
      cells.at(field) = fresh();
      writes.push_back({keys[offset], field, cells.at(field)});
    }
    written.push_back({id, write_file(stored, values), {offsets.begin(), offsets.end()}});
  }
  return written;
}

void Stager::add_column_step(Kind kind, Transaction transaction, std::vector<CellWrite> writes,
                             Extent stamped) {
  Step& step = add_step(kind, std::move(transaction));
  for (const CellWrite& write : writes) {
    const std::uint32_t fragment = row(write.row).address.fragment;
    step.fields.insert(write.field);
    step.stamped.insert(write.row);
    if (!step.fragments.insert(fragment).second || stamped == Extent::kChangedRows) continue;
    for (const RowKey key : read().live_keys(fragment)) step.stamped.insert(key);
  }
  if (kind == Kind::kUpdateInPlace || kind == Kind::kReplacement) {
    for (const auto& [field, name] : with_siblings(read().contents.columns, writes.at(0).field))
      step.fields.insert(field);
  }
  step.writes = std::move(writes);
}

void Stager::update_in_place(const std::vector<RowKey>& rows) {
  if (rows.empty()) return;
  const bool gives_offsets = random().chance(0.7);
  std::vector<CellWrite> writes;
  std::vector<Fragment> fragments;
  OffsetsByFragment changed;
  for (const ColumnWrite& column : write_column(read().contents.columns, pick_value_field(), rows,
                                                Extent::kWholeFragments, writes)) {
    fragments.push_back(with_column(read().fragment(column.fragment), column.file));
    if (gives_offsets) changed[column.fragment] = column.changed;
  }
  add_column_step(Kind::kUpdateInPlace,
                  Transaction::update_columns(read_version(), std::move(fragments), changed),
                  std::move(writes),
                  gives_offsets ? Extent::kChangedRows : Extent::kWholeFragments);
}

void Stager::replace_data(const std::vector<RowKey>& rows) {
  if (rows.empty()) return;
  const bool gives_offsets = random().chance(0.7);
  std::vector<CellWrite> writes;
  std::vector<Replacement> replacements;
  for (const ColumnWrite& column : write_column(read().contents.columns, pick_value_field(), rows,
                                                Extent::kWholeFragments, writes)) {
    replacements.push_back({column.fragment, column.file});
    if (gives_offsets) replacements.back().changed = column.changed;
  }
  add_column_step(
      Kind::kReplacement, Transaction::replace_data(read_version(), std::move(replacements)),
      std::move(writes), gives_offsets ? Extent::kChangedRows : Extent::kWholeFragments);
}

void Stager::overlay(const std::vector<RowKey>& rows) {
  if (rows.empty()) return;
  std::vector<CellWrite> writes;
  std::vector<Overlay> overlays;
  for (const ColumnWrite& column : write_column(read().contents.columns, pick_value_field(), rows,
                                                Extent::kChangedRows, writes)) {
    overlays.push_back({column.fragment, column.file, column.changed});
  }
  add_column_step(Kind::kOverlay, Transaction::overlay(read_version(), std::move(overlays)),
                  std::move(writes), Extent::kChangedRows);
}

void Stager::merge() {
  Columns columns = read().contents.columns;
  int field = next_field_id(read());
  const bool recomputes = field >= kFieldLimit || random().chance(0.2);
  const bool casts = !recomputes && random().chance(0.2);
  const bool all_null = !recomputes && !casts && random().chance(0.3);
  if (casts) columns.erase(pick_value_field());
  if (recomputes) {
    field = pick_value_field();
  } else {
    const auto member = std::ranges::find_if(columns, is_nested);
    const bool joins_struct = member != columns.end() && random().chance(0.5);
    const std::string prefix =
        joins_struct ? member->second.substr(0, member->second.find('.') + 1) : "";
    columns[field] = absl::StrFormat("%sc%d", prefix, fresh());
  }

  std::map<std::uint64_t, Fragment> merged;
  for (const Fragment& fragment : read().file.manifest.fragments())
    merged[fragment.id()] = fragment;
  std::vector<CellWrite> writes;
  const std::vector<RowKey> rows = pick_rows(all_null ? 0 : read().contents.rows.size());
  for (const ColumnWrite& column :
       write_column(columns, field, rows, Extent::kWholeFragments, writes)) {
    Fragment& fragment = merged[column.fragment];
    if (recomputes) {
      fragment = with_column(fragment, column.file);
    } else {
      *fragment.add_files() = column.file;
    }
  }
  std::vector<Fragment> fragments;
  fragments.reserve(merged.size());
  for (auto& [id, fragment] : merged) fragments.push_back(std::move(fragment));

  const bool tolerant =
      !recomputes && !casts && !is_nested(*columns.find(field)) && random().chance(0.6);
  Transaction transaction = Transaction::merge(
      read_version(), schema_of(columns), std::move(fragments),
      tolerant || random().chance(0.7) ? Nullability::kPreserved : Nullability::kMayTighten);
  transaction.intent().leave_new_rows_null = tolerant;
  add_column_step(Kind::kMerge, std::move(transaction), std::move(writes), Extent::kWholeFragments);
  job_.steps.back().columns = std::move(columns);
}

void Stager::append_one_column() {
  // Its key is in the name of its file, so it would not survive a merge.
  if (workshop_.expects_merges || has_upkeep_on(read())) return;
  if (workshop_.features.primary_key) return;  // That column cannot be left null.
  const int last = read().contents.columns.rbegin()->first;
  const int field = random().chance(0.5) ? last : pick_value_field();
  Cells cells{};
  cells[kKeyField] = fresh();
  cells.at(field) = fresh();
  Fragment fragment;
  fragment.set_physical_rows(1);
  *fragment.add_files() = write_file({{field, read().contents.columns.at(field)}}, {cells});
  Step& step = add_step(Kind::kAppend, Transaction::append(read_version(), {std::move(fragment)}));
  step.inserted = {cells};
  step.fields = {field};
}

void Stager::drop_column() {
  Columns columns = read().contents.columns;
  if (columns.size() <= kFirstValueField + 1) return;
  columns.erase(random().chance(0.5) ? columns.rbegin()->first : pick_value_field());
  const Nullability nullability =
      random().chance(0.8) ? Nullability::kPreserved : Nullability::kMayTighten;
  Transaction transaction = Transaction::project(read_version(), schema_of(columns), nullability);
  add_step(Kind::kProject, std::move(transaction)).columns = std::move(columns);
}

}  // namespace tiltyard::sim
