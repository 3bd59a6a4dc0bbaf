// Answers callers' requests about leases. Any number may be under way together.
#pragma once

#include <list>

#include "actors/upkeep/pipeline_client.h"
#include "io/async/mutex.h"
#include "io/table/upkeep/leases.h"

namespace tiltyard::actors {

class LeaseKeeper {
 public:
  /// A lease that holds fragments takes `merge_turn`, so that no merge of them is still to commit.
  LeaseKeeper(const ActorServices& services, const Environment& environment,
              const PipelineClient& pipeline, io::AsyncMutex& merge_turn);

  void begin(TakeLease request) { tasks_.push_back(take(std::move(request))); }
  void begin(RenewLease request) { tasks_.push_back(renew(std::move(request))); }
  void begin(ReleaseLease request) { tasks_.push_back(release(std::move(request))); }

  /// Throws what any request threw.
  bool is_idle();

 private:
  Task<Nothing> take(TakeLease request);
  Task<absl::StatusOr<Lease>> lease_a_version(LeaseOptions options, core::LeaseId id) const;
  Task<Nothing> renew(RenewLease request) const;
  Task<Nothing> release(ReleaseLease request) const;

  const ActorServices& services_;
  const Environment& environment_;
  const PipelineClient& pipeline_;
  io::AsyncMutex& merge_turn_;
  io::WallClock now_;
  std::list<Task<Nothing>> tasks_;
};

}  // namespace tiltyard::actors
