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
#include "tiltyard/transaction.h"

namespace tiltyard::actors {

/// A callback that runs exactly once: with an error, if it is dropped along with a dead actor.
class Completion {
 public:
  explicit Completion(std::function<void(absl::Status)> done) : done_(std::move(done)) {}
  Completion(const Completion&) = delete;
  Completion(Completion&&) = delete;
  Completion& operator=(const Completion&) = delete;
  Completion& operator=(Completion&&) = delete;
  ~Completion() { complete(absl::CancelledError("the coordinator is closed")); }

  void complete(absl::Status status) {
    if (done_) std::exchange(done_, nullptr)(std::move(status));
  }

 private:
  std::function<void(absl::Status)> done_;
};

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

using ToWriter = std::variant<Submit, Close, Finished, Published, Rewind>;
using ToResolver = std::variant<Prepared, Built, Rejected, Published, Rewind>;
using ToBuilder = std::variant<Resolved>;
using ToLogWriter = std::variant<Refresh, Prepared, Draining, Close, Built, Archived>;
using ToArchiver = std::variant<Archive, FlushArchive>;

/// An actor gets its messages in the order of their sending, whoever sent them.
struct Peers {
  std::function<void(ToWriter)> writer;
  std::function<void(ToResolver)> resolver;
  std::function<void(ToBuilder)> builder;
  std::function<void(ToLogWriter)> log_writer;
  std::function<void(ToArchiver)> archiver;
};

}  // namespace tiltyard::actors
