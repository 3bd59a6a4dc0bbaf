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

/// The contracts are those of `StagingArea`.
class Stages {
 public:
  /// Reads the deletion files of some fragments, whose paths follow the given state.
  using DeletionReader =
      std::function<Deletions(const StatePtr&, const std::vector<pb::DataFragment>&)>;

  /// `seed` is a random text, from which views get their numbers and deletion files their names.
  Stages(StatePtr pinned, std::string seed);

  const View& view() const { return views_.back(); }
  absl::StatusOr<StagedWrite> add(Transaction transaction, const DeletionReader& read);
  absl::Status roll_back(Version savepoint);

  /// These two make one atomic submission, in which every step has read the pinned version.
  std::vector<Transaction> transactions() const;
  std::vector<ChangePtr> steps() const;

  /// Counts a file that is written for a view among those brought.
  void bring(std::string path) { brought_.insert(std::move(path)); }
  /// The paths of what stages and views have brought, less what the pinned version or `newest`
  /// uses, and less the present stages' data files if they `may_be_committed`.
  std::vector<std::string> unused_files(bool may_be_committed, const TableState& newest) const;

 private:
  const TableState& pinned() const { return *views_.front().state; }
  /// How many stages the view of that version has.
  absl::StatusOr<std::size_t> depth_of(Version version) const;
  /// Checks a change against the stages from `first` on, which it did not see.
  absl::Status follow_stages(Change& change, std::size_t first) const;
  /// Of the last transaction and change, which have no view yet.
  absl::StatusOr<StagedWrite> apply_last(const Deletions& deletions);

  std::string seed_;
  std::uint64_t views_made_ = 0;
  std::vector<Transaction> transactions_;
  std::vector<ChangePtr> changes_;  // Each by the ids of the views.
  std::vector<View> views_;         // The pinned version, and then the view after each stage.
  std::set<std::string> brought_;   // By stages that were rolled back too.
};

}  // namespace tiltyard::core
