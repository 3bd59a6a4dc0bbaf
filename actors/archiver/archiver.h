// The archiver copies published frames from manifests, which Lance's cleanup removes, to the log's
// archive, which it leaves alone. No commit waits for it, except a take-over.
#pragma once

#include <cstddef>
#include <vector>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/shared/metrics.h"
#include "io/table/archive/archive.h"

namespace tiltyard::actors {

class Archiver {
 public:
  using Inbox = ToArchiver;
  static constexpr const char* kName = "archiver";

  Archiver(const ActorServices& services, const Tuning& tuning, Metrics& metrics, Log log);

  void receive(Archive message);
  void receive(FlushArchive message);
  void advance();

 private:
  bool is_due() const;
  Task<Nothing> work();
  Task<absl::Status> archive(std::vector<core::FramePtr> frames, core::KnownHead known);
  /// Forgets the oldest `count` frames, and returns their size.
  std::size_t release(std::size_t count);

  const ActorServices& services_;
  const Tuning& tuning_;
  Metrics& metrics_;
  Log log_;
  io::Archive archive_;
  Alarm alarm_;

  /// Nothing is written unless the store still holds the table that has this head.
  core::KnownHead known_;
  std::vector<core::FramePtr> frames_;
  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
  Instant due_at_{0};
  bool flush_asked_ = false;
  /// Upkeep waits for a barrier to be archived, so one is not kept for the usual delay.
  bool has_barrier_ = false;
  bool last_attempt_failed_ = false;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
