// Recent versions of a table, kept because transactions will name them as their read version.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <utility>

#include "core/table/table_state.h"

namespace tiltyard::core {

class SnapshotCache {
 public:
  SnapshotCache(std::size_t max_versions, std::size_t max_bytes)
      : max_versions_(max_versions), max_bytes_(max_bytes) {}

  /// Null if it is not here.
  StatePtr find(std::uint64_t version) const;
  /// Counts against the byte limit only the memory that `state` does not share with `similar`. Past
  /// either limit, versions are evicted in the order in which they were added.
  void add(StatePtr state, const TableState& similar);

 private:
  std::size_t max_versions_;
  std::size_t max_bytes_;
  std::map<std::uint64_t, StatePtr> by_version_;
  std::deque<std::pair<std::uint64_t, std::size_t>> charges_;
  std::size_t bytes_ = 0;
};

}  // namespace tiltyard::core
