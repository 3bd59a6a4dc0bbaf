// Steps that bring their rows as values.
#include <algorithm>
#include <utility>

#include "simulations/workload/stager.h"

namespace tiltyard::sim {
namespace {

/// Few, so that writers meet at them. Staged upserts use the same ones.
constexpr Value kPopularClaims = 6;

Rows rows_of(const RowWrite& write) {
  core::Batch batch = batch_of(write.columns, write.rows);
  return Rows(std::make_shared<const core::Batch>(
      core::Batch::checked(std::move(batch.type), std::move(batch.values)).value()));
}

}  // namespace

void Stager::add_row_write(RowWrite write) {
  std::vector<std::string> key;
  key.reserve(write.key.size());
  for (const int field : write.key) key.push_back(write.columns.at(field));
  const Rows rows = rows_of(write);
  Transaction transaction = Transaction::insert(rows, key);
  Kind kind = key.empty() ? Kind::kAppend : Kind::kUpdate;
  if (write.kind == RowWriteKind::kUpsert) transaction = Transaction::upsert(rows, key);
  if (write.kind == RowWriteKind::kDeleteKeys) {
    transaction = Transaction::delete_keys(rows);
    kind = Kind::kDelete;
  }
  transaction.set_read_version(read_version());
  add_step(kind, std::move(transaction)).row_write = std::move(write);
}

/// A value field is a key that writes in place and overlays change.
RowWrite Stager::pick_keys(RowWriteKind kind) {
  RowWrite write{.kind = kind, .columns = read().contents.columns, .key = {kClaimField}};
  const auto add_row = [&]() -> Cells& { return write.rows.emplace_back(new_row(write.columns)); };
  // A member of a struct cannot be a key.
  const int field = pick_value_field();
  const auto is_member = [&write](int id) { return is_nested(*write.columns.find(id)); };
  if (random().chance(0.5) || is_member(field)) {
    const auto first = static_cast<Value>(random().between(1, kPopularClaims));
    const auto last = std::min(kPopularClaims, first + random().one_of<Value>({0, 0, 1, 3}));
    for (Value claim = first; claim <= last; ++claim) add_row()[kClaimField] = claim;
    return write;
  }
  write.key = {field};
  // An upsert on two fields could insert a value that another row still has in one of them.
  const int second = pick_value_field();
  if (kind == RowWriteKind::kDeleteKeys && random().chance(0.4) && !is_member(second))
    write.key.insert(second);
  for (const RowKey key : pick_rows(random().one_of({1, 2, 4}))) {
    const Cells& stored = row(key).cells;
    if (std::ranges::any_of(write.key, [&](int id) { return stored.at(id) == kNull; })) continue;
    Cells& cells = add_row();
    for (const int id : write.key) cells.at(id) = stored.at(id);
  }
  return write;
}

void Stager::insert_rows(std::size_t count) {
  RowWrite write{.columns = read().contents.columns};
  if (random().chance(0.3)) write.columns.erase(pick_value_field());
  if (random().chance(0.1)) std::erase_if(write.columns, is_nested);
  if (random().chance(0.3)) write.key = {kClaimField};
  while (write.rows.size() < count) {
    Cells& cells = write.rows.emplace_back(new_row(write.columns));
    if (!write.key.empty()) cells[kClaimField] = kPopularClaims + fresh();
  }
  add_row_write(std::move(write));
}

void Stager::upsert_rows() { add_row_write(pick_keys(RowWriteKind::kUpsert)); }

void Stager::delete_keys() {
  RowWrite write = pick_keys(RowWriteKind::kDeleteKeys);
  std::erase_if(write.columns,
                [&write](const auto& column) { return !write.key.contains(column.first); });
  add_row_write(std::move(write));
}

void Stager::create_from_rows() {
  RowWrite write{.columns = new_columns()};
  for (std::size_t count = random().below(6); count > 0; --count)
    write.rows.push_back(new_row(write.columns));
  add_row_write(std::move(write));
  Intent& intent = job_.steps.back().transaction.intent();
  intent.stable_row_ids = workshop_.stable_row_ids;
  intent.file_version = "2.0";
}

}  // namespace tiltyard::sim
