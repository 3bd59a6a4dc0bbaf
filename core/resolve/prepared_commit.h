// One submission as the writer hands it on: validated, and turned into changes. Once the resolver
// has put it in a group it is a member of that group.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/instant.h"
#include "core/change/change.h"
#include "core/change/digest.h"
#include "core/change/named_files.h"
#include "tiltyard/transaction.h"

namespace tiltyard::core {

/// Numbers callers' submissions in their order of arrival, and upkeep's apart from those. Two that
/// share a uuid differ in this.
using SubmissionId = std::uint64_t;

struct PreparedCommit {
  /// Fills in what the transactions say of themselves. Of several, the first gives the uuid, and
  /// where two set one property the first wins.
  static PreparedCommit of(SubmissionId id, std::span<const Transaction> transactions,
                           Digest digest);

  /// The oldest version that it read, or `head` if that is older or it read none.
  std::uint64_t oldest_read(std::uint64_t head) const;
  bool writes_rows() const { return !known_versions.empty(); }
  /// Whether a step has to find rows by their key.
  bool looks_up_keys() const;

  SubmissionId id = 0;
  /// The submissions of one caller are resolved in order.
  std::uint64_t caller = 0;
  Instant deadline = Instant::max();
  std::string uuid;
  /// The uuid stands for an idempotency key, so a repeat need not have the same content.
  bool has_key = false;
  /// A hash of the operations as submitted, whatever version they read.
  Digest digest;
  std::string tag;
  Properties properties;
  std::size_t bytes = 0;
  /// What `estimate_work` gave, plus the rows that it removes.
  std::uint64_t work = 0;
  std::optional<std::uint64_t> expect_version;
  bool take_over = false;
  /// For a Restore, the lease that keeps its version from expiry until it has committed.
  std::string restore_lease;

  /// For each row write, the version that its sender knew when it first sent it.
  std::vector<Version> known_versions;
  /// Those that the writer could not confirm to be this table's. Only for these is history read.
  std::vector<Version> unconfirmed;
  /// For each staged transaction, the version that it read.
  std::vector<Version> reads;
  /// What the store had under those numbers, which may be strays.
  std::vector<Version> checked_against;
  /// For each transaction, its change. They land together or not at all.
  std::vector<ChangePtr> steps;
  /// The files that must be durable before it is committed. They point into `steps`.
  NamedFiles staged_files;
  /// Numbers the batch in which it was prepared. A batch's files are synced together.
  std::uint64_t batch = 0;
  /// Set instead of `steps` if it is unsound. Its uuid is still looked up before it is refused: the
  /// files of a transaction that committed long ago may well be gone.
  absl::Status fault;
};

using PreparedCommitPtr = std::shared_ptr<const PreparedCommit>;

/// A rough measure of the processor time that a submission of so many `bytes` takes in each actor.
/// However small it is, a Rewrite may visit each of its rows, and any operation but an Append, a
/// Delete or an Update may visit each of the table's `fragments`.
std::uint64_t estimate_work(std::span<const Transaction> transactions, std::size_t bytes,
                            std::size_t fragments);

/// Whether the change can share a version with others. That holds for an Append, a Delete, and an
/// Update that only moves rows, since one Lance transaction can stand for many of these.
bool folds(const Change& change);

/// Refuses the steps of an atomic commit if they cannot land in one version.
absl::Status check_atomic(std::span<const Transaction> transactions,
                          std::span<const ChangePtr> steps);

}  // namespace tiltyard::core
