// A handle to one table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/errors.h"
#include "tiltyard/feed.h"
#include "tiltyard/options.h"
#include "tiltyard/outcome.h"
#include "tiltyard/snapshot.h"
#include "tiltyard/statistics.h"
#include "tiltyard/transaction.h"
#include "tiltyard/upkeep.h"

namespace tiltyard {

namespace api {
struct OpenTable;
}

/// A data file as its footer describes it.
struct DescribedFile {
  pb::Schema schema;
  Fragment fragment;
};

/// What `Table::verify` found.
struct Verification {
  bool sound() const { return problems.empty(); }

  /// Damage, each naming its file, field or fragment. Past the first hundred they are only counted.
  std::vector<std::string> problems;
  /// What is no damage but worth knowing: gaps in the log, and whatever could not be checked.
  std::vector<std::string> notes;

  /// The version examined, and how much of it there was. `rows` may be `kUnknownRowCount`.
  std::uint64_t version = 0;
  std::uint64_t fragments = 0;
  std::uint64_t rows = 0;
  std::uint64_t files = 0;
  std::uint64_t log_records = 0;
};

/// Cheap to copy, and safe on any thread. It may outlive its coordinator; commits then fail.
class Table {
 public:
  using Callback = std::function<void(Outcome)>;

  /// The newest version that this coordinator has seen. It includes every commit answered so far.
  Version version() const;
  Snapshot snapshot() const;
  /// Looks for versions that other writers have made.
  absl::StatusOr<Snapshot> refresh() const;
  /// The same without waiting. `done` runs as a commit's callback does, and can ask `snapshot()`.
  void refresh_async(std::function<void(absl::Status)> done) const;
  /// Reads an earlier version.
  absl::StatusOr<Snapshot> snapshot_at(std::uint64_t version) const;
  /// The deleted offsets of one of a snapshot's fragments, in order.
  absl::StatusOr<std::vector<std::uint32_t>> deleted_rows(const Snapshot& snapshot,
                                                          std::uint32_t fragment) const;

  /// The fragment made of the data file at `path`, such as "data/part-17.lance". The file's
  /// columns are matched with the table's by name and type.
  absl::StatusOr<Fragment> describe(std::string_view path) const;
  /// The file's own schema, and its fragment under that schema: what creating a table needs.
  absl::StatusOr<DescribedFile> inspect(std::string_view path) const;

  /// Each submission gets exactly one outcome. Those from one thread are resolved in order.
  Outcome commit(Transaction transaction, const CommitOptions& options = {}) const;
  std::future<Outcome> commit_async(Transaction transaction,
                                    const CommitOptions& options = {}) const;
  /// Callbacks run one at a time, on a thread of the coordinator's that does nothing else. One
  /// whose submission is refused at the door runs before this returns, on the calling thread.
  /// A callback may commit, and what it throws goes to the log sink.
  void commit_async(Transaction transaction, const CommitOptions& options, Callback done) const;
  /// Queues all before any is published. Each has its own outcome.
  std::vector<std::future<Outcome>> commit_all(std::vector<Transaction> transactions,
                                               const CommitOptions& options = {}) const;
  /// Commits all in one version, with one outcome and one offset, or commits none.
  Outcome commit_atomic(std::vector<Transaction> transactions,
                        const CommitOptions& options = {}) const;
  /// The same, in the two forms of `commit_async`.
  std::future<Outcome> commit_atomic_async(std::vector<Transaction> transactions,
                                           const CommitOptions& options = {}) const;
  void commit_atomic_async(std::vector<Transaction> transactions, const CommitOptions& options,
                           Callback done) const;

  /// Starts the next epoch, and returns it. Coordinators that took an earlier one are fenced.
  /// After an error that may include this one, so call it again.
  absl::StatusOr<std::uint64_t> take_over() const;

  /// The log from `from_offset` on.
  Feed feed(std::uint64_t from_offset = 0) const;
  /// What became of a uuid: its entry, or nothing if it has not committed. One that is still in
  /// flight may yet do so. If it is not found and the log has a gap, the answer is an error with
  /// the code Unknown, because it may have been there. Nothing has committed to a table that does
  /// not exist yet. The entry has no steps if a repair has set its changes aside.
  absl::StatusOr<std::optional<LogEntry>> find(std::string_view uuid) const;

  /// Checks the newest version, its files and the log, whoever wrote them, and changes nothing. It
  /// reads data files' footers but not their columns. An error means that it could not tell.
  absl::StatusOr<Verification> verify() const;

  /// Does all upkeep that is due, and waits for it. A coordinator that commits to the table does
  /// so by itself, so this is for tables that are written in brief runs, or by Lance alone. It
  /// also merges the few small fragments that are not worth a merge while writes go on.
  absl::StatusOr<UpkeepReport> upkeep() const;

  /// NotFound if the version is gone, or is recorded to go.
  absl::StatusOr<Lease> lease(const LeaseOptions& options = {}) const;
  /// Makes the lease end `duration` from now. One that has ended is taken anew, if its version is
  /// still there.
  absl::Status renew_lease(std::string_view id, Duration duration) const;
  /// A lease that has ended is no error.
  absl::Status release_lease(std::string_view id) const;

  Statistics statistics() const;

 private:
  friend class Coordinator;
  friend class StagingArea;

  explicit Table(std::shared_ptr<api::OpenTable> table) : table_(std::move(table)) {}

  std::shared_ptr<api::OpenTable> table_;
};

}  // namespace tiltyard
