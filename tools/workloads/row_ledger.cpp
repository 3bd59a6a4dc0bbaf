#include "tools/workloads/row_ledger.h"

#include <utility>

namespace tiltyard::tools {
namespace {

RowLedger::Sighting sighting_after(const Outcome& outcome, std::span<const Row> rows,
                                   std::size_t rows_each, std::size_t index) {
  return {.row = rows[index],
          .address = {outcome.new_fragment_ids.at(index / rows_each),
                      static_cast<std::uint32_t>(index % rows_each)},
          .version = outcome.version};
}

}  // namespace

std::vector<Row> RowLedger::mint(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  const std::size_t first = sightings_.size();
  sightings_.resize(first + count);
  return numbered_rows(static_cast<std::int64_t>(first), count);
}

std::optional<RowLedger::Sighting> RowLedger::borrow() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::nullopt;
  const std::int64_t id =
      std::exchange(idle_[random_() % idle_.size()], std::int64_t{idle_.back()});
  idle_.pop_back();
  return sightings_[id];
}

void RowLedger::place(std::span<const Row> rows, std::size_t rows_each, const Outcome& outcome) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    sightings_[rows[i].id] = sighting_after(outcome, rows, rows_each, i);
    idle_.push_back(rows[i].id);
  }
}

void RowLedger::erase(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  sightings_[id].reset();
}

void RowLedger::relocate(std::span<const Row> rows, std::size_t rows_each, const Outcome& outcome) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // Others' rows have ids that the ledger never gave out.
    if (rows[i].id < 0 || std::cmp_greater_equal(rows[i].id, sightings_.size())) continue;
    // Every update raises the value, so an equal row is the very one that was moved.
    std::optional<Sighting>& known = sightings_[rows[i].id];
    if (known && known->row == rows[i]) known = sighting_after(outcome, rows, rows_each, i);
  }
}

std::vector<Row> RowLedger::rows() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Row> rows;
  for (const std::optional<Sighting>& sighting : sightings_) {
    if (sighting) rows.push_back(sighting->row);
  }
  return rows;
}

}  // namespace tiltyard::tools
