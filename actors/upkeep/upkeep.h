// The upkeep actor merges small fragments, expires versions, and gives out leases. It decides when
// each of those runs, and slows the writers if they outrun it.
//
// It sleeps until this coordinator commits to the table, or is asked. So reading a table changes
// nothing, and an idle one costs no I/O until something is due.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "actors/upkeep/lease_keeper.h"
#include "actors/upkeep/merger.h"
#include "actors/upkeep/pipeline_client.h"
#include "core/upkeep/back_pressure.h"
#include "io/table/upkeep/expirer.h"

namespace tiltyard::actors {

class Upkeep {
 public:
  using Inbox = ToUpkeep;
  static constexpr const char* kName = "upkeep actor";

  Upkeep(const ActorServices& services, const Environment& environment, const VisibleHead& head,
         Metrics& metrics);

  void receive(UpkeepRequest message);
  void receive(const Published& message);
  /// It finishes the step that it is at, and begins no other.
  void receive(Draining /*message*/) { is_stopping_ = true; }
  void advance();

 private:
  /// A `RunUpkeep`, which goes through merging and then through expiry.
  struct Run {
    RunUpkeep request;
    UpkeepReport report;
  };

  /// Merging and expiry each run by themselves, and each pause after a failure.
  struct Lane {
    const char* name;
    std::deque<Run> runs;
    Instant not_before{0};
    int failures = 0;
    std::vector<std::string> problems;
    Task<Nothing> task;
  };

  io::ExpiryHost expiry_host();
  Task<absl::Status> commit_barrier();
  Task<Nothing> merge();
  Task<Nothing> expire();
  /// From one to three times as long, so that coordinators that met do not meet again.
  absl::Duration jittered(absl::Duration delay) const;
  void expire_within(absl::Duration delay);
  /// Counts and logs what a lane has done. Returns the status unless it is only a reason to hold
  /// back.
  absl::Status record(Lane& lane, UpkeepReport& done, const absl::Status& status);
  void apply_back_pressure();

  const ActorServices& services_;
  const Environment& environment_;
  Metrics& metrics_;
  PipelineClient pipeline_;
  io::AsyncMutex merge_turn_;
  Merger merger_;
  io::Expirer expirer_;
  core::BackPressure back_pressure_;
  Alarm alarm_;

  bool has_new_versions_ = false;
  Instant expiry_due_ = Instant::max();
  bool expiry_is_behind_ = false;
  bool is_stopping_ = false;
  bool has_stopped_ = false;

  LeaseKeeper leases_;
  Lane merging_{.name = "merging"};
  Lane expiry_{.name = "expiry"};
};

}  // namespace tiltyard::actors
