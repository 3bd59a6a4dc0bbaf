#include "tools/server/committer.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include <spdlog/spdlog.h>

#include "core/base/status.h"
#include "tools/common/printable.h"
#include "tools/common/unsubmitted.h"
#include "tools/server/messages.h"

namespace tiltyard::server {
namespace {

/// How many requests of one stream may await their reply. Reading pauses at this many.
constexpr std::size_t kMaxPendingPerStream = 1024;
/// As they came, under the table's fields, among their group's, and encoded.
constexpr std::size_t kCopiesOfRows = 4;

/// The commit's timeout ends a little before the call's deadline. The client then gets an outcome
/// that says whether the commit `failed`, rather than a bare DEADLINE_EXCEEDED.
std::optional<Duration> commit_timeout(const Call& call) {
  using namespace std::chrono_literals;
  const Call::Deadline deadline = call.deadline();
  if (!deadline) return std::nullopt;
  const auto left = std::max<Duration>(*deadline - std::chrono::system_clock::now(), 0s);
  return left - std::min<Duration>(left / 5, 250ms);
}

/// Rows can be far larger than the bytes that they came in, so `memory` grows as they are read.
absl::StatusOr<std::vector<Transaction>> transactions_of(v1::CommitRequest request,
                                                         const Snapshot& head, Codec::Turn turn,
                                                         Quota::Share& memory) {
  std::size_t row_bytes = 0;
  std::vector<Transaction> transactions;
  transactions.reserve(request.transactions_size());
  for (v1::StagedTransaction& staged : *request.mutable_transactions()) {
    RETURN_IF_ERROR(check_confined(staged, head));
    ASSIGN_OR_RETURN(Transaction transaction, from_message(std::move(staged)));
    if (transaction.row_write() != nullptr) {
      row_bytes += kCopiesOfRows * transaction.deep_size();
      RETURN_IF_ERROR(Codec::reserve(memory, row_bytes, turn));
    }
    transactions.push_back(std::move(transaction));
  }
  // An atomic commit is identified by the key of its first transaction.
  if (!request.key().empty()) transactions.front().set_key(request.key());
  return transactions;
}

spdlog::level::level_enum log_level_of(const Outcome& outcome, TroubleLog& trouble) {
  if (outcome.status == Outcome::Status::kUnknown) return spdlog::level::warn;
  return outcome.status == Outcome::Status::kFailed ? trouble.next_level() : spdlog::level::debug;
}

/// A stream's replies, in the order of its requests.
struct StreamReplies {
  std::deque<io::Task<Reply>> queue;
  bool is_complete = false;
  Signal added;
  Signal removed;
};

io::Task<Reply> encoded(GrpcCall& call, io::Task<v1::Outcome> outcome) {
  // The task holds its request's memory. As a parameter it would last until the reply is taken,
  // which a client that does not read can put off.
  const io::Task<v1::Outcome> held = std::move(outcome);
  co_return call.encode(co_await held);
}

/// Writing fails once the client has gone. The outcomes still come, and are counted.
io::Task<io::Nothing> write_replies(GrpcCall& call, StreamReplies& replies) {
  while (!replies.queue.empty() || !replies.is_complete) {
    if (replies.queue.empty()) {
      co_await replies.added.wait();
      continue;
    }
    Reply reply = co_await replies.queue.front();
    const bool more_follow = replies.queue.size() > 1 && replies.queue[1].done();
    const auto written = call.write(std::move(reply), more_follow);
    co_await written;
    replies.queue.pop_front();
    replies.removed.set();
  }
  co_return io::Nothing{};
}

}  // namespace

/// What is held for a request, from its arrival to its outcome.
struct Committer::Commit {
  explicit Commit(Codec& codec) : memory(codec.no_memory()) {}

  std::chrono::steady_clock::time_point arrival = std::chrono::steady_clock::now();
  Quota::Share memory;
  TableShares::Share memory_of_table;
  TablePin pin;
  /// Set if the commit may create its table.
  Creations::Claim creation;
  bool writes_rows = false;
  io::Pending<Outcome> outcome;
};

io::Task<absl::Status> Committer::commit(GrpcCall& call) {
  return answer_one(call, &Committer::submit);
}

io::Task<absl::Status> Committer::reserve_fragments(GrpcCall& call) {
  return answer_one(call, &Committer::submit_reservation);
}

io::Task<v1::Outcome> Committer::commit(Call& call, grpc::ByteBuffer& bytes) {
  return outcome_of(call, bytes, &Committer::submit);
}

io::Task<absl::Status> Committer::answer_one(GrpcCall& call, Submit submit_request) {
  call.outlive_client();
  std::optional<grpc::ByteBuffer> bytes = co_await call.read();
  if (!bytes) co_return core::invalid("the call has no request");
  const auto reply = encoded(call, outcome_of(call, *bytes, submit_request));
  call.answer(co_await reply);
  co_return absl::OkStatus();
}

io::Task<v1::Outcome> Committer::outcome_of(Call& call, grpc::ByteBuffer& bytes,
                                            Submit submit_request) {
  auto commit = std::make_unique<Commit>(codec_);
  const auto submitting = (this->*submit_request)(call, bytes, Codec::Turn::kFirst, *commit);
  const absl::Status submitted = co_await submitting;
  const auto outcome = conclude(call, std::move(commit), submitted);
  co_return co_await outcome;
}

io::Task<absl::Status> Committer::commit_stream(GrpcCall& call) {
  call.outlive_client();
  StreamReplies replies;
  const auto writer = write_replies(call, replies);
  while (health_.check_not_draining().ok()) {
    while (replies.queue.size() >= kMaxPendingPerStream) co_await replies.removed.wait();
    std::optional<grpc::ByteBuffer> bytes = co_await call.read();
    if (!bytes) break;
    const auto turn = replies.queue.empty() ? Codec::Turn::kFirst : Codec::Turn::kQueued;
    // Decoding empties the bytes. A copy shares their buffers.
    grpc::ByteBuffer spare = turn == Codec::Turn::kQueued ? *bytes : grpc::ByteBuffer();
    auto commit = std::make_unique<Commit>(codec_);
    absl::Status submitted = co_await submit(call, *bytes, turn, *commit);
    if (turn == Codec::Turn::kQueued && absl::IsResourceExhausted(submitted) &&
        Codec::keep_undecoded(spare, commit->memory)) {
      // The stream's own requests may be what is in the way. If this one were refused, later ones
      // would pass it while the client sends it again.
      commit->memory_of_table = nullptr;
      while (!replies.queue.empty()) co_await replies.removed.wait();
      submitted = co_await submit(call, spare, Codec::Turn::kFirst, *commit);
    }
    replies.queue.push_back(encoded(call, conclude(call, std::move(commit), submitted)));
    replies.added.set();
  }
  replies.is_complete = true;
  replies.added.set();
  co_await writer;
  co_return health_.check_not_draining();
}

template <class Request>
io::Task<absl::Status> Committer::decode(Call& call, grpc::ByteBuffer& bytes, Codec::Turn turn,
                                         Request& request, Commit& commit) {
  CO_RETURN_IF_ERROR(co_await codec_.decode(call, bytes, turn, request, commit.memory));
  CO_ASSIGN_OR_RETURN(commit.memory_of_table,
                      codec_.charge_table(request.table(), commit.memory, turn));
  co_return absl::OkStatus();
}

io::Task<absl::Status> Committer::submit(Call& call, grpc::ByteBuffer& bytes, Codec::Turn turn,
                                         Commit& commit) {
  v1::CommitRequest decoded;
  absl::Status status = co_await decode(call, bytes, turn, decoded, commit);
  if (status.ok() && decoded.transactions().empty())
    status = core::invalid("the request has no transaction");
  if (status.ok()) status = co_await open_for_commit(call, decoded.table(), commit);

  const auto work = [&]() -> absl::Status {
    // Even freeing a large request takes too long for the loop.
    v1::CommitRequest request = std::move(decoded);
    RETURN_IF_ERROR(status);
    const Table& table = commit.pin->table;
    CommitOptions options{.caller = call.number(), .lease = request.lease()};
    if (request.has_expect_version()) options.expect_version = request.expect_version();
    ASSIGN_OR_RETURN(auto transactions,
                     transactions_of(std::move(request), table.snapshot(), turn, commit.memory));
    commit.writes_rows = std::ranges::any_of(transactions, &Transaction::row_write);
    options.timeout = commit_timeout(call);
    table.commit_atomic_async(std::move(transactions), options,
                              commit.outcome.completion(call.post()));
    return absl::OkStatus();
  };
  co_return co_await codec_.process(call, commit.memory, work);
}

io::Task<absl::Status> Committer::submit_reservation(Call& call, grpc::ByteBuffer& bytes,
                                                     Codec::Turn turn, Commit& commit) {
  v1::ReserveRequest request;
  CO_RETURN_IF_ERROR(co_await decode(call, bytes, turn, request, commit));
  CO_ASSIGN_OR_RETURN(commit.pin, co_await tables_.open(call, request.table()));
  CO_RETURN_IF_ERROR(co_await Tables::refresh(call, commit.pin));
  const Table& table = commit.pin->table;
  Transaction transaction = Transaction::reserve_fragments(table.version(), request.count());
  if (!request.key().empty()) transaction.set_key(request.key());
  const CommitOptions options{.timeout = commit_timeout(call), .caller = call.number()};
  table.commit_async(std::move(transaction), options, commit.outcome.completion(call.post()));
  co_return absl::OkStatus();
}

io::Task<absl::Status> Committer::open_for_commit(Call& call, const std::string& name,
                                                  Commit& commit) {
  CO_ASSIGN_OR_RETURN(commit.pin, co_await tables_.open(call, name));
  if (commit.pin->table.version().number > 0) co_return absl::OkStatus();
  // Another writer may have created it since it was opened. An error here is the commit's too.
  const absl::Status refreshed = co_await Tables::refresh(call, commit.pin);
  refreshed.IgnoreError();
  if (commit.pin->table.version().number > 0) co_return absl::OkStatus();
  CO_ASSIGN_OR_RETURN(commit.creation, co_await tables_.claim_creation(call, name));
  co_return absl::OkStatus();
}

io::Task<v1::Outcome> Committer::conclude(Call& call, std::unique_ptr<Commit> commit,
                                          absl::Status submitted) {
  Outcome outcome;
  if (submitted.ok()) {
    outcome = co_await commit->outcome;
  } else {
    outcome = tools::unsubmitted(submitted, "");
    outcome.retryable = outcome.status == Outcome::Status::kFailed;
  }
  const TablePin& pin = commit->pin;
  metrics_.count_outcome(outcome, pin.get(), std::chrono::steady_clock::now() - commit->arrival);
  if (!outcome.committed()) {
    spdlog::log(log_level_of(outcome, pin ? pin->trouble : trouble_), "{}: {} is {}: {}",
                pin ? pin->name : "no table", tools::printable(outcome.uuid),
                to_string(outcome.status), tools::printable(outcome.message));
  }
  if (!outcome.committed() && !outcome.retryable && pin) {
    const absl::Status refreshed = co_await Tables::refresh(call, pin);
    co_await tables_.close_if_dropped(call, pin, refreshed);
    // A closed coordinator calls its refusals final, but the client can retry with the next server.
    outcome.retryable = outcome.status == Outcome::Status::kFailed && absl::IsCancelled(refreshed);
  }
  // Rows that are too large for this server can still be staged.
  outcome.unsupported |= Codec::never_fits(submitted);
  v1::Outcome message = to_message(outcome);
  if (outcome.committed() && commit->writes_rows) {
    const Version head = pin->table.version();
    message.set_head_version(head.number);
    message.set_head_fingerprint(head.fingerprint);
  }
  co_return message;
}

}  // namespace tiltyard::server
