// Steps that add, delete and move rows.
#include <algorithm>
#include <map>
#include <type_traits>
#include <utility>

#include "simulations/stock/key_filter.h"
#include "simulations/stock/writer.h"
#include "simulations/workload/stager.h"

namespace tiltyard::sim {

void Stager::append(std::size_t rows) {
  const Columns& columns = read().contents.columns;
  std::vector<Cells> inserted;
  std::vector<Fragment> fragments;
  while (inserted.size() < rows) {
    std::vector<Cells> part(random().chance(0.8) ? rows - inserted.size() : 1);
    std::ranges::generate(part, [&] { return new_row(columns); });
    fragments.push_back(write_fragment(columns, part));
    inserted.insert(inserted.end(), part.begin(), part.end());
  }
  add_step(Kind::kAppend, Transaction::append(read_version(), std::move(fragments))).inserted =
      std::move(inserted);
}

void Stager::flawed_append() {
  const Columns& columns = read().contents.columns;
  const std::vector<Cells> rows = {new_row(columns)};
  std::vector<Fragment> fragments{write_fragment(columns, rows)};
  pb::DataFile& file = *fragments.front().mutable_files()->rbegin();
  switch (random().below(6)) {
    case 0:
      workshop_.disk.remove(job_.paths.back());
      break;
    case 1:
      workshop_.disk.put(job_.paths.back(), "?");
      break;
    case 2:
      file.set_path((random().chance(0.5) ? "day=1/" : "#") + file.path());
      put("data/" + file.path(), *workshop_.disk.find(job_.paths.back()));
      break;
    case 3:
      file.mutable_column_indices()->SwapElements(0, file.fields_size() - 1);
      break;
    case 4:
      fragments.front().set_physical_rows(rows.size() + 1);
      break;
    default:
      fragments.push_back(fragments.front());
  }
  add_step(Kind::kAppend, Transaction::append(read_version(), std::move(fragments)));
  job_.flawed = true;
}

template <class Removal>
Step& Stager::add_removal(Kind kind, Removal removal, const std::vector<RowKey>& rows) {
  std::map<std::uint32_t, Ids> by_fragment;
  for (const RowKey key : rows)
    by_fragment[row(key).address.fragment].insert(row(key).address.offset);
  const bool in_files = stock_ || random().chance(0.3);
  Intent intent;
  Ids fragments;
  for (const auto& [id, offsets] : by_fragment) {
    fragments.insert(id);
    Ids deleted = read().deleted_offsets(id);
    deleted.insert(offsets.begin(), offsets.end());
    if (deleted.size() == read().layout.at(id).size() && (in_files || random().chance(0.5))) {
      if constexpr (std::is_same_v<Removal, pb::Delete>) {
        removal.add_deleted_fragment_ids(id);
      } else {
        removal.add_removed_fragment_ids(id);
      }
    } else if (in_files) {
      Fragment& post_image = *removal.add_updated_fragments() = read().fragment(id);
      write_deletions(workshop_.disk, random(), read().number(), deleted, post_image);
      job_.paths.push_back(path_of_deletions(post_image));
    } else if (random().chance(0.5)) {
      intent.affected_bitmaps[id] = encode_ids(offsets);
    } else {
      for (const std::uint32_t offset : offsets) intent.affected_rows.push_back({id, offset});
    }
  }
  Step& step = add_step(kind, {read_version(), std::move(removal)});
  step.transaction.intent() = std::move(intent);
  step.fragments = std::move(fragments);
  return step;
}

void Stager::remove(const std::vector<RowKey>& rows) {
  if (rows.empty()) return;
  add_removal(Kind::kDelete, pb::Delete{}, rows).deleted = {rows.begin(), rows.end()};
}

void Stager::update(const std::vector<RowKey>& rows) {
  if (rows.empty()) return;
  const int field = pick_value_field();
  std::vector<CellWrite> writes;
  std::vector<Cells> moved;
  Numbers ids;
  Numbers created;
  for (const RowKey key : rows) {
    writes.push_back({key, field, fresh()});
    moved.emplace_back(row(key).cells).at(field) = writes.back().value;
    ids.push_back(row(key).row_id);
    created.push_back(row(key).created_at);
  }
  pb::Update update;
  update.add_fields_for_preserving_frag_bitmap(field);
  Fragment& fragment = *update.add_new_fragments() = write_fragment(read().contents.columns, moved);
  if (read().stable_row_ids()) {
    fragment.set_inline_row_ids(encode_row_ids(ids));
    if (stock_) fragment.set_inline_created_at_versions(encode_stamps(created));
  }
  Step& step = add_removal(Kind::kUpdate, std::move(update), rows);
  step.writes = std::move(writes);
  step.moved = step.stamped = {rows.begin(), rows.end()};
}

void Stager::upsert(Value claim) {
  const auto has_claim = [&](const auto& row) { return row.second.cells[kClaimField] == claim; };
  if (std::ranges::any_of(read().contents.rows, has_claim)) return;
  Cells cells = new_row(read().contents.columns);
  cells[kClaimField] = claim;
  pb::Update update;
  *update.add_new_fragments() = write_fragment(read().contents.columns, {cells});
  const bool in_filter = stock_ || random().chance(0.5);
  const bool is_exact = !stock_ && in_filter && random().chance(0.4);
  if (in_filter)
    *update.mutable_inserted_rows() =
        (is_exact ? exact_filter_of : bloom_filter_of)(kClaimField, claim);
  Step& step = add_step(Kind::kUpdate, {read_version(), std::move(update)});
  if (!in_filter)
    step.transaction.intent().inserted_keys = {{kClaimField}, {{std::int64_t{claim}}}};
  step.inserted = {cells};
  step.claims = {{claim}};
}

}  // namespace tiltyard::sim
