// Reads what versions changed, from the log where it can and from their manifests where it must.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/shared/metrics.h"
#include "core/resolve/history.h"
#include "io/table/deletion_cache.h"
#include "io/table/versions.h"

namespace tiltyard::actors {

/// Calls that return a task must not overlap.
class HistoryLoader {
 public:
  using Record = core::History::Record;
  /// Gives a version's confirmed frame, or null if it knows of none.
  using FrameSource = std::function<Task<absl::StatusOr<core::FramePtr>>(std::uint64_t version)>;

  HistoryLoader(const io::Files& files, FrameSource frames, const TableOptions& options,
                const Tuning& tuning, Metrics& metrics)
      : files_(files),
        frames_(std::move(frames)),
        options_(options),
        tuning_(tuning),
        metrics_(metrics),
        deletions_(files, tuning.file_cache_bytes) {}

  /// The next `extend` uses these manifests instead of reading them again.
  void offer(std::vector<core::VersionPtr> versions) { offered_ = std::move(versions); }

  /// Makes `history` run from `lowest` to the published `head`, or from as far back as can
  /// still be read. Even after an error it is empty or reaches the head.
  Task<absl::Status> extend(core::History& history, core::Head head, std::uint64_t lowest);
  /// The few records before `child`, newest first, down to `lowest` at most. There are none if the
  /// version before `child` can no longer be read.
  Task<absl::StatusOr<std::vector<Record>>> read_before(core::Link child, core::Head head,
                                                        std::uint64_t lowest);

 private:
  /// Where a walk down through the versions stands.
  struct Descent {
    io::VersionWindow window;
    core::StatePtr head;
    /// The version passed last. Absent at the head.
    std::optional<core::Link> child;
    bool ended = false;

    std::uint64_t next() const { return child ? child->version - 1 : head->header.version(); }
  };

  Descent descent_from(const core::Head& head) const;
  Task<absl::Status> catch_up(core::History& history, Descent& descent);
  /// The next few records, newest first, down to `lowest` at most.
  Task<absl::StatusOr<std::vector<Record>>> descend(Descent& descent, std::uint64_t lowest);
  Task<absl::StatusOr<Record>> record_of_frame(core::FramePtr frame) const;
  Task<absl::StatusOr<Record>> record_of_foreign(core::VersionPtr version);

  const io::Files& files_;
  FrameSource frames_;
  const TableOptions& options_;
  const Tuning& tuning_;
  Metrics& metrics_;
  io::DeletionCache deletions_;
  std::vector<core::VersionPtr> offered_;
};

}  // namespace tiltyard::actors
