// What the resolver hands on: the members of one version, and the answers that wait for it.
#pragma once

#include <cstdint>
#include <vector>

#include "core/resolve/prepared_commit.h"
#include "core/resolve/written_rows.h"
#include "core/table/head.h"
#include "tiltyard/outcome.h"

namespace tiltyard::core {

/// Counts rewinds. Groups and candidates of an earlier generation are ignored.
using Generation = std::uint64_t;

/// Whether the head of a rewind was looked up after the oldest unpublished group was closed. If so,
/// that group's members can be refused on the strength of it, with no further look at the store.
enum class Freshness : std::uint8_t { kMayBeStale, kFresh };

struct Accepted {
  PreparedCommitPtr member;
  /// The member's steps, rebased onto all that comes before them.
  std::vector<ChangePtr> steps;
};

struct Reply {
  SubmissionId id;
  Outcome outcome;
};

/// The same submissions, each with `outcome` in place of its own.
inline std::vector<Reply> with_outcome(std::vector<Reply> replies, const Outcome& outcome) {
  for (Reply& reply : replies) reply.outcome = outcome;
  return replies;
}

struct Group {
  /// The version that it follows, which may not be published yet.
  Head base;
  std::vector<Accepted> accepted;
  /// For each of their steps that is a row write, in order.
  std::vector<WrittenRows> written;
  /// Refusals and repeated receipts. They may rest on unpublished members or on a stale head, so
  /// they hold only once this group is published.
  std::vector<Reply> replies;
  /// Each reply was judged against a head that was looked up after its submission arrived.
  bool judged_on_fresh_head = false;
};

/// A member that turned out not to fit the table.
struct Rejection {
  SubmissionId id;
  absl::Status reason;
};

}  // namespace tiltyard::core
