// The stages of a staging area: what it shows, and what it submits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "core/staging_area/view.h"
#include "tiltyard/staging.h"

namespace tiltyard::core {

inline constexpr std::size_t kMaxStages = 4096;

/// The pure part of the public `StagingArea`, whose header states the contracts of `add` (there
/// called `stage`) and `roll_back`.
class Stages {
 public:
  /// Reads the deletion files of some fragments, whose paths follow the given state.
  using DeletionReader =
      std::function<Deletions(const StatePtr&, const std::vector<pb::DataFragment>&)>;

  /// Whether any attempt to commit the stages has succeeded, or may have.
  enum class CommitState : std::uint8_t { kNotCommitted, kMaybeCommitted };

  /// `seed` is a random text, from which views get their numbers and deletion files their names.
  Stages(StatePtr pinned, std::string seed);

  const View& view() const { return views_.back(); }
  absl::StatusOr<StagedWrite> add(Transaction transaction, const DeletionReader& read);
  absl::Status roll_back(Version savepoint);

  /// These two make one atomic submission, in which every step has read the pinned version.
  std::vector<Transaction> transactions() const;
  std::vector<ChangePtr> steps() const;

  /// Tracks a file that was written for a view, so that `unused_files` reports it.
  void track_file(std::string path) { tracked_files_.insert(std::move(path)); }
  /// The files that came with stages and views, less those that the pinned version or `newest`
  /// uses, and less the data files of the present stages if those may have been committed.
  std::vector<std::string> unused_files(CommitState commit, const TableState& newest) const;

 private:
  const TableState& pinned() const { return *views_.front().state; }
  /// How many stages the view of that version has.
  absl::StatusOr<std::size_t> depth_of(Version version) const;
  /// Checks a change against the stages from `first` on, which it did not see.
  absl::Status follow_stages(Change& change, std::size_t first) const;
  /// Makes the view for the last transaction and change, which `add` has just appended.
  absl::StatusOr<StagedWrite> apply_last(const Deletions& deletions);

  std::string seed_;
  std::uint64_t views_made_ = 0;
  std::vector<Transaction> transactions_;
  std::vector<ChangePtr> changes_;       // These use the provisional ids of the views.
  std::vector<View> views_;              // The pinned version, and then the view after each stage.
  std::set<std::string> tracked_files_;  // Includes those of stages that were rolled back.
};

}  // namespace tiltyard::core
