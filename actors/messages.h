// All that a table's actors say to each other. docs/architecture.md draws it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "actors/shared/pending_outcome.h"
#include "core/base/instant.h"
#include "core/publish/effects.h"
#include "core/publish/events.h"
#include "core/publish/overload_control.h"
#include "core/upkeep/lease.h"
#include "tiltyard/transaction.h"
#include "tiltyard/upkeep.h"

namespace tiltyard::actors {

/// A callback that runs exactly once: with an error, if it is dropped along with a dead actor.
template <class Result>
class CompletionOf {
 public:
  explicit CompletionOf(std::function<void(Result)> done) : done_(std::move(done)) {}
  CompletionOf(const CompletionOf&) = delete;
  CompletionOf(CompletionOf&&) = delete;
  CompletionOf& operator=(const CompletionOf&) = delete;
  CompletionOf& operator=(CompletionOf&&) = delete;
  ~CompletionOf() { complete(absl::CancelledError("the coordinator is closed")); }

  void complete(Result result) {
    if (done_) std::exchange(done_, nullptr)(std::move(result));
  }

 private:
  std::function<void(Result)> done_;
};

using Completion = CompletionOf<absl::Status>;

/// A submission that was admitted.
struct Arrival {
  std::vector<Transaction> transactions;
  core::Digest digest;
  /// Set if a staging area has made the transactions' changes already.
  std::vector<core::ChangePtr> steps;
  std::optional<std::uint64_t> expect_version;
  bool take_over = false;
  std::size_t bytes = 0;
  std::uint64_t caller = 0;
  /// The pause that it need not wait for, or 0. Upkeep's own commits wait for none.
  std::uint64_t pause_id = 0;
  bool is_upkeep = false;
  PendingOutcomePtr outcome;
  core::Timing timing;
};

// From callers.

struct Submit {
  std::vector<Arrival> arrivals;
  /// How many submissions awaited their outcome once these were admitted.
  std::size_t in_flight;
};

struct Refresh {
  std::shared_ptr<Completion> done;
};

/// The writer passes it on to the log writer once every submission has its outcome.
struct Close {
  core::Instant deadline;
  std::shared_ptr<Completion> done;
};

struct RunUpkeep {
  std::shared_ptr<CompletionOf<absl::StatusOr<UpkeepReport>>> done;
};

struct TakeLease {
  LeaseOptions options;
  std::shared_ptr<CompletionOf<absl::StatusOr<Lease>>> done;
};

struct RenewLease {
  core::LeaseId id;
  Duration duration;
  std::shared_ptr<Completion> done;
};

struct ReleaseLease {
  core::LeaseId id;
  std::shared_ptr<Completion> done;
};

/// What callers can ask of the upkeep actor.
struct UpkeepRequest {
  std::variant<RunUpkeep, TakeLease, RenewLease, ReleaseLease> request;
};

// From the writer.

/// One batch. The log writer gets it before the resolver does, and syncs its files meanwhile.
struct Prepared {
  std::vector<core::PreparedCommitPtr> commits;
  /// For each commit, its caller.
  std::vector<PendingOutcomePtr> outcomes;
  /// The writer has not checked their files, so the log writer must.
  bool checks_deferred = false;
  core::Instant sent;
};

using core::event::Draining;

// From the conflict resolver.

struct Resolved {
  core::Generation generation;
  std::shared_ptr<const core::Group> group;
  core::Instant sent;
};

/// Makes room for the writer's next batch.
struct Finished {
  /// This many more commits need not be waited for: they have left the resolver, or it holds them.
  std::size_t commits;
  /// Of all those so far, how many were held and have yet to leave. Closing does wait for these.
  std::size_t held;
};

// From the manifest builder.

using core::event::Built;

/// Some members do not fit the table, so their group is to be resolved again.
struct Rejected {
  core::Generation generation;
  std::vector<core::Rejection> rejections;
};

// From the log writer.

/// Sent ahead of the answers to the candidate's callers.
struct Published {
  core::CandidatePtr candidate;
};

using core::effect::Archive;
using core::effect::FlushArchive;
using core::effect::Rewind;

// From the archiver.

using core::event::Archived;

// From upkeep, which also sends `Submit` and `Refresh` as a caller does.

/// Submissions wait until then. A later message with the same id replaces this one.
struct Pause {
  /// The nonce of the lease that asks for it, if one does. Never 0.
  std::uint64_t id;
  core::Instant until;
  /// If set, it is completed once every submission that had already been started has left.
  std::shared_ptr<Completion> drained;
};

/// Answers `Draining`: upkeep will submit nothing more.
struct UpkeepStopped {};

using ToWriter = std::variant<Submit, Close, Finished, Published, Rewind, Pause, UpkeepStopped>;
using ToResolver = std::variant<Prepared, Built, Rejected, Published, Rewind>;
using ToBuilder = std::variant<Resolved>;
using ToLogWriter = std::variant<Refresh, Prepared, Draining, Close, Built, Archived>;
using ToArchiver = std::variant<Archive, FlushArchive>;
using ToUpkeep = std::variant<UpkeepRequest, Published, Draining>;

/// An actor gets its messages in the order of their sending, whoever sent them.
struct Peers {
  std::function<void(ToWriter)> writer;
  std::function<void(ToResolver)> resolver;
  std::function<void(ToBuilder)> builder;
  std::function<void(ToLogWriter)> log_writer;
  std::function<void(ToArchiver)> archiver;
  std::function<void(ToUpkeep)> upkeep;
};

}  // namespace tiltyard::actors
