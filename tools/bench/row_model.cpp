#include "tools/bench/row_model.h"

#include <utility>

namespace tiltyard::tools {
namespace {

RowModel::LocatedRow located_after(const Outcome& outcome, std::span<const Row> rows,
                                   std::size_t rows_each, std::size_t index) {
  return {.row = rows[index],
          .address = {outcome.new_fragment_ids.at(index / rows_each),
                      static_cast<std::uint32_t>(index % rows_each)},
          .version = outcome.version};
}

}  // namespace

std::vector<Row> RowModel::new_rows(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  const std::size_t first = rows_by_id_.size();
  rows_by_id_.resize(first + count);
  return numbered_rows(static_cast<std::int64_t>(first), count);
}

std::optional<RowModel::LocatedRow> RowModel::borrow() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::nullopt;
  const std::int64_t id =
      std::exchange(idle_[random_() % idle_.size()], std::int64_t{idle_.back()});
  idle_.pop_back();
  return rows_by_id_[id];
}

void RowModel::place(std::span<const Row> rows, std::size_t rows_each, const Outcome& outcome) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows_by_id_[rows[i].id] = located_after(outcome, rows, rows_each, i);
    idle_.push_back(rows[i].id);
  }
}

void RowModel::erase(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  rows_by_id_[id].reset();
}

void RowModel::relocate(std::span<const Row> rows, std::size_t rows_each, const Outcome& outcome) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // Padding rows and other writers' rows have ids that the model never gave out.
    if (rows[i].id < 0 || std::cmp_greater_equal(rows[i].id, rows_by_id_.size())) continue;
    // Every update raises the value, so an equal row is the very one that was moved.
    std::optional<LocatedRow>& known = rows_by_id_[rows[i].id];
    if (known && known->row == rows[i]) known = located_after(outcome, rows, rows_each, i);
  }
}

std::vector<Row> RowModel::rows() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Row> rows;
  for (const std::optional<LocatedRow>& located : rows_by_id_) {
    if (located) rows.push_back(located->row);
  }
  return rows;
}

}  // namespace tiltyard::tools
