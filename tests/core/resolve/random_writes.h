// Seeded Appends, Deletes and Updates for a SmallTable, each with what it means for the rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <set>
#include <vector>

#include "tests/core/resolve/small_table.h"

namespace tiltyard::core {

struct RandomWrite {
  void apply_to(std::set<int>& values) const {
    for (const int value : taken) values.erase(value);
    values.insert(added.begin(), added.end());
  }

  Transaction transaction;
  Values taken;
  Values added;
};

class RandomWrites {
 public:
  /// A row that is moved gets this much added, so that its value says which row it was.
  static constexpr int kGeneration = 1000;

  explicit RandomWrites(std::uint32_t seed) : random_(seed) {}

  std::size_t below(std::size_t end) { return random_() % end; }

  RandomWrite append(const TableState& read) {
    const Values added = {++last_row_, ++last_row_};
    return {Transaction::append(read.version(), {fragment_of(added)}), {}, added};
  }

  /// `rows` are those of the version `read`.
  RandomWrite next(const TableState& read, std::vector<ScannedRow> rows) {
    const std::size_t kind = below(4);
    if (kind == 0) return append(read);
    Values taken;
    Values added;
    std::vector<RowAddress> addresses;
    std::vector<std::uint64_t> ids;
    for (std::size_t n = 1 + below(4); n > 0 && !rows.empty(); --n) {
      // The last rows are the newest, and lie in small fragments that are soon emptied.
      const std::size_t reach = below(2) == 0 ? rows.size() : std::min<std::size_t>(rows.size(), 4);
      const auto row = rows.end() - 1 - static_cast<std::ptrdiff_t>(below(reach));
      taken.push_back(row->value);
      addresses.push_back(row->address);
      ids.push_back(row->id);
      if (kind > 1) added.push_back((row->value % kGeneration) + (kGeneration * ++moves_));
      rows.erase(row);
    }
    if (kind == 1) return {Transaction::delete_rows(read.version(), addresses), taken, {}};

    for (std::size_t n = below(3) + (added.empty() ? 1 : 0); n > 0; --n)
      added.push_back(++last_row_);
    Fragment fragment = fragment_of(added);
    if (read.stable_row_ids()) keep_row_ids(fragment, ids);
    return {Transaction::update_rows(read.version(), addresses, {fragment}), taken, added};
  }

 private:
  std::mt19937 random_;
  int last_row_ = 19;
  int moves_ = 0;
};

}  // namespace tiltyard::core
