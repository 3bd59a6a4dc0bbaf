// The log writer's knowledge of the head: which version it is, that it is still of the same table,
// and how much of it is durable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "actors/context.h"
#include "core/publish/put_verdict.h"
#include "io/table/archive/archive.h"
#include "io/table/head_scan.h"

namespace tiltyard::actors {

/// It runs one task at a time. FailedPrecondition always means that the table was replaced.
class HeadTracker {
 public:
  explicit HeadTracker(const Context& context)
      : context_(context), archive_(context.files, context.tuning().archive) {}

  const core::Head& head() const { return head_; }
  /// Empty until the table is known to have one.
  const std::string& identity() const { return identity_; }
  /// The head has not been looked for lately.
  bool is_idle() const { return context_.now() - listed_at_ >= context_.tuning().idle_before_look; }

  /// Where the table stands. With `claim`, it is first given an identity if it has none.
  Task<absl::StatusOr<core::HeadScan>> look(bool claim);
  /// The two halves of a look.
  Task<absl::StatusOr<core::VersionListing>> list();
  Task<absl::StatusOr<core::HeadScan>> survey_from(core::VersionListing latest);
  /// `found` is a survey from the head that `ours` was built on.
  Task<absl::StatusOr<core::PutVerdict>> verdict_on(const core::Frame& ours,
                                                    const core::HeadScan& found);

  /// Moves on to a version that others made.
  void follow(const core::HeadScan& found);
  /// Moves on to a version of our own, which is durable.
  void advance(core::Head head, std::string tag);

  /// Syncs what others wrote for the head. Lance's writers sync nothing, and another coordinator
  /// may not have finished.
  Task<absl::Status> make_durable();

 private:
  Task<absl::Status> check_same_table(const core::VersionListing& latest);

  const Context& context_;
  io::Archive archive_;
  core::Head head_;
  std::string tag_;
  std::string identity_;
  Instant listed_at_{0};
  /// The head's manifest is durable, and so are all the files that `durable_` names.
  bool manifest_is_durable_ = true;
  core::StatePtr durable_ = head_.state;
};

}  // namespace tiltyard::actors
