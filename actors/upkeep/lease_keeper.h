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
  struct LeasePause {
    std::uint64_t nonce = 0;
    /// The pause ends with its lease, or at `limit`.
    Instant until = Instant::min();
    Instant limit = Instant::min();
  };

  Task<Nothing> take(TakeLease request);
  Task<absl::StatusOr<Lease>> lease_a_version(LeaseOptions options, core::LeaseId id) const;
  Task<Nothing> renew(RenewLease request);
  Task<Nothing> release(ReleaseLease request);
  /// Does nothing unless that lease's pause is in force.
  void move_end_of_pause(std::uint64_t nonce, Instant until);

  const ActorServices& services_;
  const Environment& environment_;
  const PipelineClient& pipeline_;
  io::AsyncMutex& merge_turn_;
  io::WallClock now_;
  LeasePause pause_;
  std::list<Task<Nothing>> tasks_;
};

}  // namespace tiltyard::actors
