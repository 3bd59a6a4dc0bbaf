// A group while it takes members: accepts or refuses each submission, in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/log/recent_log.h"
#include "core/resolve/group.h"
#include "core/resolve/history.h"

namespace tiltyard::core {

/// A submission that has not been answered, and what has been learnt about it.
struct Waiting {
  PreparedCommitPtr member;
  /// Its uuid has been looked for in the archive since that was last listed. `archived` holds the
  /// receipt, if one was found.
  bool looked_up = false;
  std::optional<Receipt> archived;
  /// The head has been looked up since it arrived.
  bool saw_fresh_head = false;
  /// Why the builder would not take it. Holds until the head changes.
  absl::Status rejection;

  // These are set by core/resolve/history_wait.h.

  enum class HistoryWait : std::uint8_t { kNotBegun, kWaiting, kOver };
  HistoryWait history_wait = HistoryWait::kNotBegun;
  /// It waits for history, or follows one of its caller's that does, and so joins no group.
  bool held = false;
  bool was_ever_held = false;
};

/// What the log says about uuids, beyond `Waiting::archived`.
struct LogKnowledge {
  const RecentLog& recent;
  /// The newest version whose frame is lost, or 0.
  std::uint64_t forgotten_through = 0;
};

struct GroupLimits {
  std::size_t members = kMaxFrameRecords;
  std::size_t bytes = 0;
};

/// Accepted changes enter `history` at once, as part of the version after `base`.
class OpenGroup {
 public:
  enum class Place : std::uint8_t { kAccepted, kReplied, kNextGroup };

  OpenGroup(Head base, History& history, const LogKnowledge& log, const GroupLimits& limits)
      : group_{.base = std::move(base), .judged_on_fresh_head = true},
        history_(&history),
        log_(&log),
        limits_(limits) {}

  /// The first submission never has to wait for the next group.
  Place offer(const Waiting& waiting);
  Group close() && { return std::move(group_); }

 private:
  /// The answer that the submission gets whatever it changes, if any.
  std::optional<Outcome> screen(const Waiting& waiting) const;
  std::optional<Outcome> check_read(Version read) const;
  bool has_room_for(const PreparedCommit& member) const;
  std::optional<Outcome> check_expected_version(const PreparedCommit& member) const;
  /// Returns the conflict, if the member has one.
  std::optional<Outcome> accept(const PreparedCommitPtr& member);
  std::vector<std::string> unused_files(const PreparedCommit& member) const;

  Group group_;
  History* history_;
  const LogKnowledge* log_;
  GroupLimits limits_;
  std::size_t bytes_ = 0;
};

}  // namespace tiltyard::core
