// What recent versions changed. It is indexed by fragment, so that a conflict check visits only the
// changes that could matter to it.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>

#include "core/change/change.h"
#include "core/log/stored_version.h"

namespace tiltyard::core {

/// An unbroken run of versions, up to the one that the next group is built on.
class History {
 public:
  struct Position {
    std::uint64_t version = 0;
    std::uint32_t index = 0;

    friend auto operator<=>(const Position&, const Position&) = default;
  };

  struct Entry {
    Position position;
    ChangePtr change;
  };

  struct Record {
    /// Adds a committed change. An Append is stripped of its fragments, which no conflict rule
    /// needs.
    void add(Change change);

    Link link;
    /// 0 until the version is built.
    std::uint64_t fingerprint = 0;
    std::vector<ChangePtr> changes;
    /// False if what it changed could not be read, so that nothing can be rebased over it.
    bool legible = true;
  };

  bool empty() const { return records_.empty(); }
  /// An estimate of the memory that the changes take.
  std::size_t bytes() const { return bytes_; }
  const Record& oldest() const { return records_.front(); }
  const Record& newest() const { return records_.back(); }
  /// Null if the version is not in the run.
  const Record* find(std::uint64_t version) const;
  /// Whether a change that read this version can be rebased: the history has the version, and every
  /// later one is legible.
  bool reaches(std::uint64_t read_version) const;

  void push_oldest(Record record);
  void push_newest(Record record);
  /// Adds to the newest version.
  void add(ChangePtr change);
  /// Drops the changes at and after `position`. If that is a version's first, the version goes too.
  void truncate(Position position);
  /// Drops old versions, but none from `keep_from` on, until both limits are met.
  void trim(std::uint64_t keep_from, std::size_t max_versions, std::size_t max_bytes);

  /// From `from` on and in order, every change that could conflict with `mine` or move its rows.
  std::vector<Entry> concerning(const Change& mine, Position from) const;
  /// The first change from `from` on that gave out or touched this fragment id.
  std::optional<Entry> first_use(std::uint32_t fragment, Position from) const;

 private:
  using Index = absl::btree_map<Position, ChangePtr>;

  void index(Position position, const ChangePtr& change);
  void unindex(Position position, const Change& change);

  std::deque<Record> records_;
  std::set<std::uint64_t> illegible_;
  std::size_t bytes_ = 0;

  Index structural_;  // All but Appends, Deletes and Updates.
  Index inserting_;   // Appends and Updates.
  absl::btree_map<std::pair<std::uint32_t, Position>, ChangePtr> by_fragment_;
};

}  // namespace tiltyard::core
