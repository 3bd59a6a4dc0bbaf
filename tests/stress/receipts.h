// The outcomes of appends of one row each, from any thread.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "tests/stress/live_table.h"

namespace tiltyard::testing {

class Receipts {
 public:
  void note(std::int64_t id, const Outcome& outcome) {
    const std::scoped_lock lock(mutex_);
    EXPECT_TRUE(outcomes_.emplace(id, outcome).second) << "row " << id << " has two outcomes";
  }
  Table::Callback noting(std::int64_t id) {
    return [this, id](const Outcome& outcome) { note(id, outcome); };
  }

  std::size_t size() const {
    const std::scoped_lock lock(mutex_);
    return outcomes_.size();
  }
  std::size_t count(Outcome::Status status) const {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count(outcomes_, status,
                              [](const auto& each) { return each.second.status; });
  }

  /// Every committed row is among the sorted `stored` once, at an offset of its own, and no
  /// failed one is.
  void expect_true_of(const Ids& stored) const {
    const std::scoped_lock lock(mutex_);
    EXPECT_EQ(std::ranges::adjacent_find(stored), stored.end()) << "a row is stored twice";
    for (const std::int64_t id : stored) EXPECT_TRUE(outcomes_.contains(id)) << "row " << id;
    std::set<std::uint64_t> offsets;
    for (const auto& [id, outcome] : outcomes_) {
      if (outcome.status == kUnknown) continue;
      const bool is_stored = std::ranges::binary_search(stored, id);
      EXPECT_EQ(outcome.status, is_stored ? kCommitted : kFailed)
          << "row " << id << ": " << outcome;
      EXPECT_TRUE(!outcome.committed() || offsets.insert(outcome.offset).second) << outcome;
    }
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::int64_t, Outcome> outcomes_;
};

}  // namespace tiltyard::testing
