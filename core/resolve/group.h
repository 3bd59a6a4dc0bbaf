// What the resolver hands on: the members of one version, and the answers that wait for it.
#pragma once

#include <cstddef>
#include <vector>

#include "core/resolve/prepared_commit.h"
#include "core/table/head.h"

namespace tiltyard::core {

struct Admitted {
  PreparedCommitPtr member;
  /// The member's steps, rebased onto all that comes before them.
  std::vector<ChangePtr> steps;
};

struct Reply {
  TicketPtr ticket;
  Outcome outcome;
};

struct Group {
  /// May not be published yet.
  Head base;
  std::vector<Admitted> admitted;
  /// Refusals and repeated receipts. They may rest on unpublished members or on a stale head, so
  /// they hold only once this group is published.
  std::vector<Reply> replies;
  /// Each reply was judged against a head that was looked up after its submission arrived.
  bool judged_on_fresh_head = false;
};

/// A member that turned out not to fit the table.
struct Rejection {
  TicketPtr ticket;
  absl::Status reason;
};

}  // namespace tiltyard::core
