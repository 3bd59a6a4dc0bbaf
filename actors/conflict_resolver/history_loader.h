// Reads what versions changed, from the log where it can and from their manifests where it must.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "actors/actor_services.h"
#include "actors/conflict_resolver/known_log.h"
#include "actors/environment.h"
#include "actors/shared/metrics.h"
#include "core/resolve/history.h"
#include "io/table/deletion_cache.h"
#include "io/table/versions.h"

namespace tiltyard::actors {

class HistoryLoader {
 public:
  HistoryLoader(const io::Files& files, KnownLog& log, const TableOptions& options,
                const Tuning& tuning, Metrics& metrics)
      : files_(files),
        log_(log),
        options_(options),
        tuning_(tuning),
        metrics_(metrics),
        deletions_(files, tuning.file_cache_bytes) {}

  /// The next `extend` uses these manifests instead of reading them again.
  void offer(std::vector<core::VersionPtr> versions) { offered_ = std::move(versions); }

  /// Makes `history` run from `oldest_read` to the published `head`, or from as far back as can
  /// still be read. Even after an error it is empty or reaches the head.
  Task<absl::Status> extend(core::History& history, core::Head head, std::uint64_t oldest_read);

 private:
  using Record = core::History::Record;

  /// Where a walk down through the versions stands.
  struct Descent {
    io::VersionWindow window;
    core::StatePtr head;
    /// The version passed last. Absent at the head.
    std::optional<core::Link> child;
    bool ended = false;

    std::uint64_t next() const { return child ? child->version - 1 : head->header.version(); }
  };

  Task<absl::Status> catch_up(core::History& history, Descent& descent);
  /// The next few records, newest first, down to `lowest` at most.
  Task<absl::StatusOr<std::vector<Record>>> descend(Descent& descent, std::uint64_t lowest);
  Task<absl::StatusOr<Record>> record_of_frame(core::FramePtr frame) const;
  Task<absl::StatusOr<Record>> record_of_foreign(core::VersionPtr version);

  const io::Files& files_;
  KnownLog& log_;
  const TableOptions& options_;
  const Tuning& tuning_;
  Metrics& metrics_;
  io::DeletionCache deletions_;
  std::vector<core::VersionPtr> offered_;
};

}  // namespace tiltyard::actors
