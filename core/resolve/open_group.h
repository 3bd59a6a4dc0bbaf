// A group while it takes members: accepts or refuses each submission, in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "core/log/recent_log.h"
#include "core/resolve/group.h"
#include "core/resolve/group_rows.h"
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

  enum class HistoryWait : std::uint8_t { kNotBegun, kWaiting, kOver };
  /// Set by core/resolve/history_wait.h.
  HistoryWait history_wait = HistoryWait::kNotBegun;
  /// A key index that it needs is loading.
  bool awaits_keys = false;
  /// It waits for history or for keys, or is behind one that does, and so joins no group.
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
  enum class Place : std::uint8_t {
    kAccepted,
    kReplied,
    /// This group is closed to it, and to all that follow.
    kNextGroup,
    /// It cannot look keys up in this group, which others may still join.
    kPassedOver,
  };

  OpenGroup(Head base, History& history, const LogKnowledge& log, const KeyIndices& keys,
            const GroupLimits& limits)
      : group_{.base = std::move(base), .judged_on_fresh_head = true},
        rows_(group_.base.state, keys),
        history_(&history),
        log_(&log),
        limits_(limits) {}

  /// The first submission never has to wait for the next group.
  Place offer(const Waiting& waiting);
  Group close() &&;

 private:
  /// The answer that the submission gets whatever it changes, if any.
  std::optional<Outcome> screen(const Waiting& waiting) const;
  std::optional<Outcome> check_not_forgotten(const PreparedCommit& member) const;
  std::optional<Outcome> check_same_table(Version known) const;
  std::optional<Outcome> check_read(Version read) const;
  bool has_room_for(const PreparedCommit& member) const;
  std::optional<Outcome> check_expected_version(const PreparedCommit& member) const;
  /// Returns the refusal, if the member gets one.
  std::optional<Outcome> accept(const PreparedCommitPtr& member);
  std::variant<ChangePtr, Outcome> resolve(const ChangePtr& step);
  std::vector<std::string> unused_files(const PreparedCommit& member) const;

  Group group_;
  GroupRows rows_;
  History* history_;
  const LogKnowledge* log_;
  GroupLimits limits_;
  std::size_t bytes_ = 0;
};

}  // namespace tiltyard::core
