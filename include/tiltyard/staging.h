// Staged writes: stage several, read them back, and then commit all or none.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/table.h"

namespace tiltyard {

/// A write whose files exist, but which no version names yet. The view after it is the view before
/// it, without `removed_fragment_ids`, and with each of `new_fragments` added or put in place of
/// the fragment that has its id.
struct StagedWrite {
  /// The transaction as it was given to `stage`.
  Transaction transaction;
  /// The fragments that it changed, and then those that it added, under provisional ids.
  std::vector<Fragment> new_fragments;
  std::vector<std::uint64_t> removed_fragment_ids;

  friend bool operator==(const StagedWrite& a, const StagedWrite& b);
  friend std::ostream& operator<<(std::ostream& out, const StagedWrite& write);
};

/// Writes on top of one pinned version. The table knows nothing of them until `commit`, so to give
/// up, destroy the area. For one thread at a time; its views are safe on any.
class StagingArea {
 public:
  /// Pins `table.snapshot()`.
  explicit StagingArea(const Table& table);
  /// `pinned` is one of the table's snapshots.
  StagingArea(const Table& table, const Snapshot& pinned);

  StagingArea(StagingArea&& other) noexcept;
  StagingArea& operator=(StagingArea&& other) noexcept;
  StagingArea(const StagingArea&) = delete;
  StagingArea& operator=(const StagingArea&) = delete;
  ~StagingArea();

  /// The pinned version with every stage applied. It stays valid whatever happens next. Its version
  /// number, and the ids of staged fragments and rows, mean something only to this area.
  Snapshot view() const;
  /// The view as a serialized manifest, without indices, from which Lance can open the table. This
  /// writes the view's deletion files, which no version reads.
  absl::StatusOr<std::string> view_manifest();
  /// For a Lance that cannot be handed a manifest: stores the view as a detached version, and
  /// returns its number. Until that is removed, Lance 0.38 cannot open the table on S3.
  absl::StatusOr<std::uint64_t> write_detached_view();

  /// Adds an Append, Delete, Update or Overwrite whose read version is the view's, an earlier
  /// view's or the pinned one. It may delete or update rows that earlier stages added. An Overwrite
  /// or an in-place Update must be the only stage. An error leaves the stages as they were; its
  /// code is Aborted if the transaction conflicts with a stage that it did not see.
  absl::StatusOr<StagedWrite> stage(Transaction transaction);

  /// The present view's version, which can later be given to `roll_back`.
  Version savepoint() const;
  /// Forgets the stages made since `savepoint`.
  absl::Status roll_back(Version savepoint);

  /// Commits every stage in one version, or none, under the first one's uuid. Calling it again is a
  /// resubmission. Once the outcome has been `committed` or `unknown`, the stages cannot change.
  Outcome commit(const CommitOptions& options = {});

  /// The files that came with its stages and views and that no version needs, for its owner to
  /// remove when done with the area. Unless the commit was `committed` or `unknown`, that is all of
  /// them. Paths are relative to the table, or absolute for files under another base.
  std::vector<std::string> unused_files() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tiltyard
