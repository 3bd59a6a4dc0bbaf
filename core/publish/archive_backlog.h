// The frames that are in the table's manifests, and not yet in its archive.
#pragma once

#include <cstddef>
#include <vector>

#include <absl/status/status.h>

#include "core/publish/effects.h"
#include "core/publish/events.h"

namespace tiltyard::core {

class ArchiveBacklog {
 public:
  /// Keeps frames that a scan found. They may not be archived until their manifests are durable,
  /// or a power cut could leave the archive ahead of the table.
  void hold(const std::vector<FramePtr>& frames);
  std::size_t held_records() const { return held_records_; }
  /// The head is durable now, so the held frames go to the archiver.
  void release(const KnownHead& known, Outbox& outbox);

  /// Sends the archiver a frame that we published. None may be held, since frames go in order.
  void add(FramePtr frame, const KnownHead& known, Outbox& outbox);
  void on(const event::Archived& archived);

  /// An error if the archiver is failing, and holds so much that nothing more should be published.
  absl::Status check_room() const;

 private:
  void send(std::vector<FramePtr> frames, const KnownHead& known, Outbox& outbox);

  std::vector<FramePtr> held_;
  std::size_t held_records_ = 0;
  std::size_t bytes_with_archiver_ = 0;
  absl::Status last_attempt_;
};

}  // namespace tiltyard::core
