// Plans, stages and commits merges, one at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "actors/shared/metrics.h"
#include "actors/upkeep/pipeline_client.h"
#include "core/upkeep/merge_planner.h"
#include "io/async/mutex.h"

namespace tiltyard::actors {

/// Calls that return a task must not overlap. Both add what they do to `report`, with the fragments
/// that cannot be merged among its problems.
class Merger {
 public:
  /// It holds `turn` for each merge, so that a lease can come in between two.
  Merger(const ActorServices& services, const Environment& environment, PipelineClient& pipeline,
         io::AsyncMutex& turn, Metrics& metrics);

  /// Does one routine merge, if any is due. Returns whether it tried one.
  Task<absl::StatusOr<bool>> merge_if_due(UpkeepReport& report);
  /// Merges until the fragments that the table had are as few as is worth it, or `is_stopping`.
  Task<absl::Status> merge_thoroughly(UpkeepReport& report, const bool& is_stopping);

  /// Whether a merge is under way, and too many fragments wait for one in `head`.
  bool is_behind(const core::TableState& head) const;

 private:
  using Effort = core::MergePlanner::Effort;

  /// Returns the lowest fragment that it tried to merge.
  Task<absl::StatusOr<std::optional<std::uint32_t>>> merge(Effort effort, UpkeepReport& report);
  Task<absl::StatusOr<std::vector<std::uint32_t>>> plan(Effort effort);
  Task<absl::Status> stage_and_commit(std::vector<std::uint32_t> fragments, UpkeepReport& report);
  /// Moves the planner on to the head. False if nothing may be merged.
  Task<absl::StatusOr<bool>> follow_head();

  const ActorServices& services_;
  const Environment& environment_;
  PipelineClient& pipeline_;
  io::AsyncMutex& turn_;
  Metrics& metrics_;
  core::MergePlanner planner_;
  core::UpkeepMode mode_ = core::UpkeepMode::kOff;
  /// The fragments that indices cover, and the state that this was worked out for.
  core::Bitmap indexed_;
  core::StatePtr indexed_in_;
  /// During a merge, how many of the table's fragments its plan had to leave alone.
  std::optional<std::size_t> unmergeable_;
};

}  // namespace tiltyard::actors
