// Orders submissions into groups, each member rebased over all that comes before it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "core/resolve/open_group.h"

namespace tiltyard::core {

/// Groups are closed one after another, each on the guess that those before it will be published.
/// There is one way back: forget the guesses, and resolve the original changes again.
class Resolver {
 public:
  void enqueue(PreparedCommitPtr member) { queue_.push_back({.member = std::move(member)}); }
  /// The submissions that are in no group, in order. The caller removes those that have been
  /// answered, and looks the others up in the log.
  std::deque<Waiting>& queue() { return queue_; }
  /// How many submissions are in the queue or in unpublished groups.
  struct Backlog {
    std::size_t never_held = 0;
    std::size_t ever_held = 0;
  };
  Backlog backlog() const;
  /// The oldest version that any of them read, or else the published head.
  std::uint64_t oldest_read() const;

  History& history() { return history_; }
  const Head& published_head() const { return published_; }
  /// What the next group will follow. Only while a group can be closed.
  const Head& next_base() const {
    return groups_.empty() ? published_ : groups_.back().result.value();
  }

  /// False while the last group is being built, or two are being published.
  bool can_close_group() const;
  /// The sum of `PreparedCommit::work` over those that the next group could take.
  std::uint64_t work_ready() const;
  /// Takes from the queue what can share the next version. It passes over those that are held, and
  /// gives nothing if nothing is ready. The history should first be extended to their read
  /// versions: those that it does not reach are too old. `keys` has every key that those who are
  /// not held look up.
  std::optional<Group> close_group(const LogKnowledge& log, const GroupLimits& limits,
                                   const KeyIndices& keys = {});

  /// The last group was built into `head`. `record` is absent if it had only replies.
  void built(Head head, std::optional<History::Record> record);
  /// The last group could not be built. Its members go back to the queue.
  void rejected(const std::vector<Rejection>& rejections);
  /// The oldest group was published, and its callers answered.
  void published();
  /// Drops every unpublished group. Their members go back to the queue, to be resolved on `head`.
  /// The history is left at the last head that was published, for the caller to bring up to `head`.
  void rewind(Head head, Freshness freshness);

 private:
  struct Unpublished {
    std::vector<Waiting> waiting;
    std::vector<std::string> uuids;  // Of those that were accepted.
    std::optional<Head> result;      // Once built.
  };

  bool must_pass_over(const Waiting& waiting) const;
  void reopen_last_group();

  std::deque<Waiting> queue_;
  std::deque<Unpublished> groups_;
  absl::flat_hash_set<std::string> accepted_uuids_;  // Of `groups_`.
  Head published_;
  History history_;
};

}  // namespace tiltyard::core
