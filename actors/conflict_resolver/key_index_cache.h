// The table's key indices, one for each key that writes have lately used.
//
// An index moves only when a write needs it. A short way it is moved at once, as part of closing
// the group. A long way it goes in the background, while its writes are held and other commits go
// on.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "actors/actor_services.h"
#include "actors/environment.h"
#include "actors/shared/key_memory.h"
#include "actors/shared/metrics.h"
#include "core/manifest/candidate.h"
#include "core/resolve/open_group.h"

namespace tiltyard::actors {

/// No call may overlap `prepare`.
class KeyIndexCache {
 public:
  KeyIndexCache(const ActorServices& services, const Environment& environment, Metrics& metrics)
      : services_(services),
        environment_(environment),
        metrics_(metrics),
        expiry_(services.timers) {}

  void built(core::CandidatePtr candidate) { last_built_ = std::move(candidate); }
  void rewound(const core::StatePtr& head);

  /// The indices, at `base`, for the next group. Sets `awaits_keys` on the writes whose index is
  /// not among them. The result is good until the next call of anything here.
  Task<core::KeyIndices> prepare(std::deque<core::Waiting>& queue, core::StatePtr base);
  /// Drops the indices that have outlived their last use, unless a write in `queue` waits for one.
  void drop_unused(const std::deque<core::Waiting>& queue);

 private:
  struct Entry {
    Entry(core::KeyNames names, std::shared_ptr<KeyMemory> memory)
        : index(std::move(names)), memory(std::move(memory)) {}

    core::KeyIndex index;
    KeyMemory::Share memory;
    Instant last_used{0};
    /// Set if there has been a rewind since the index last moved.
    core::StatePtr rewound_to;
    bool was_ever_current = false;
    /// The loads in the background since a write last got an answer. The result of the last has not
    /// been taken.
    int background_loads = 0;
    /// Last, so that it ends before the index does.
    Task<absl::Status> loading;
  };

  /// Whether the index is at `base`. Nothing while it loads.
  Task<std::optional<absl::Status>> move_to(core::StatePtr base, const core::KeyNames& names,
                                            const std::set<core::KeyNames>& wanted);
  static absl::Status aim(Entry& entry, const core::KeyNames& names, const core::StatePtr& base);
  absl::Status reserve_memory(Entry& entry, const std::set<core::KeyNames>& wanted);
  bool is_far_behind(const Entry& entry) const;
  Task<absl::Status> load(Entry& entry);
  void report_memory();

  const ActorServices& services_;
  const Environment& environment_;
  Metrics& metrics_;
  Alarm expiry_;
  core::CandidatePtr last_built_ = std::make_shared<const core::Candidate>();
  std::map<core::KeyNames, Entry> entries_;
};

}  // namespace tiltyard::actors
