// The other actors as upkeep sees them. It is a caller, but one that admission never turns away.
#pragma once

#include <cstdint>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/shared/visible_head.h"

namespace tiltyard::actors {

class PipelineClient {
 public:
  PipelineClient(const ActorServices& services, const Environment& environment,
                 const VisibleHead& head)
      : services_(services), environment_(environment), head_(head) {}

  /// It includes every commit that has been answered.
  core::Head head() const { return head_.get(); }
  Task<absl::StatusOr<core::Head>> refresh() const;

  /// Gives the transaction its uuid, and `purpose` as its `core::kUpkeepProperty`.
  Task<Outcome> commit(pb::Transaction transaction, Version read, const char* purpose);

  /// Has other submissions wait, and returns once those that had been started have left.
  Task<Nothing> pause_and_drain(std::uint64_t id, Instant until) const;
  Task<Nothing> sleep(absl::Duration duration) const;

 private:
  const ActorServices& services_;
  const Environment& environment_;
  const VisibleHead& head_;
  /// Callers' submissions are numbered from 1, and never get this far.
  core::SubmissionId last_id_ = core::SubmissionId{1} << 63;
};

}  // namespace tiltyard::actors
