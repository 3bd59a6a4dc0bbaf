// All that the four actors say to each other.
//
//   callers -Submit-> writer -Prepared-> resolver -Resolved-> builder -Built-> log writer
//                       ^                  |  ^ ^--Built, Rejected--'             |
//                       '----Finished------'  '----------Published, Rewind--------'
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "core/manifest/candidate.h"
#include "tiltyard/options.h"
#include "tiltyard/transaction.h"

namespace tiltyard::actors {

/// Counts the times that unpublished work was dropped. Work of an earlier one is ignored.
using Generation = std::uint64_t;
/// A reading of the steady clock.
using Instant = Duration;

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
  std::vector<core::ChangePtr> steps;
  std::optional<std::uint64_t> expect_version;
  bool take_over = false;
  std::size_t bytes = 0;
  core::TicketPtr ticket;
  Instant deadline = Instant::max();
};

struct Submit {
  std::vector<Arrival> arrivals;
  Instant sent;
};

/// The log writer gets it too, and first, to see to the members' files meanwhile.
struct Prepared {
  std::vector<core::PreparedCommitPtr> members;
  /// Their files have yet to be checked.
  bool checks_deferred = false;
  Instant sent;
};

/// The resolver is done with this many more members.
struct Finished {
  std::size_t members;
};

struct Resolved {
  Generation generation;
  std::shared_ptr<const core::Group> group;
  Instant sent;
};

struct Built {
  Generation generation;
  core::CandidatePtr candidate;
  Instant sent;
};

struct Rejected {
  Generation generation;
  std::vector<core::Rejection> rejections;
};

/// Sent ahead of the answers to the candidate's callers.
struct Published {
  core::CandidatePtr candidate;
};

/// Nothing that is unpublished will be. It has to be resolved again, on `head`.
struct Rewind {
  Generation generation;
  core::Head head;
  /// `head` was looked up on behalf of the oldest unpublished group.
  bool looked = false;
  /// As in `core::HeadScan`.
  std::vector<core::FramePtr> frames;
  std::vector<core::VersionPtr> versions;
};

struct Refresh {
  std::shared_ptr<Completion> done;
};

/// Goes to the writer, which passes it on to the log writer once all have their answers.
struct Close {
  Instant deadline;
  std::shared_ptr<Completion> done;
};

using ToWriter = std::variant<Submit, Finished, Published, Close>;
using ToResolver = std::variant<Prepared, Built, Rejected, Published, Rewind>;
using ToBuilder = std::variant<Resolved>;
using ToLogWriter = std::variant<Prepared, Built, Refresh, Close>;

/// Messages arrive in the order of their sending, whoever sent them.
struct Peers {
  std::function<void(ToWriter)> writer;
  std::function<void(ToResolver)> resolver;
  std::function<void(ToBuilder)> builder;
  std::function<void(ToLogWriter)> log_writer;
};

}  // namespace tiltyard::actors
