// A table in memory whose commits take the real path: stage, Resolver and Builder.
//
// No data file exists. A row is one number, and a file's name lists its rows.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "core/manifest/builder.h"
#include "core/resolve/resolver.h"
#include "core/staging_area/stages.h"

namespace tiltyard::core {

using Values = std::vector<int>;

/// An unnumbered fragment of one new file, with the given fields.
Fragment fragment_of(const Values& values, const std::vector<int>& fields = {0, 1});
/// A new file for some columns of a fragment.
pb::DataFile column_file(const std::vector<int>& fields);
/// Nullable int64 columns, each named after its id.
pb::Schema schema_of(const std::vector<int>& fields);

struct ScannedRow {
  int value = 0;
  RowAddress address;
  /// With stable row ids.
  std::uint64_t id = 0;
  std::uint64_t created = 0;
  std::uint64_t updated = 0;

  friend bool operator==(const ScannedRow&, const ScannedRow&) = default;
  friend std::ostream& operator<<(std::ostream& out, const ScannedRow& row);
};

Values sorted_values(const std::vector<ScannedRow>& rows);

/// Version 1 has fields 0 and 1, and fragments 0 and 1 with the rows 0 to 9 and 10 to 19.
class SmallTable {
 public:
  explicit SmallTable(bool stable_row_ids = false);

  /// Queues a submission, and returns the place of its outcome in what `run` gives.
  std::size_t queue(const std::vector<Transaction>& atomic, const CommitOptions& options = {});
  std::size_t queue(const Stages& stages);
  /// Publishes all that is queued, in as few versions as may be.
  std::vector<Outcome> run();
  Outcome commit(const Transaction& transaction);
  std::vector<Outcome> commit_together(const std::vector<Transaction>& transactions);

  std::uint64_t version() const { return versions_.size() - 1; }
  const StatePtr& head() const { return versions_.back(); }
  const StatePtr& at(std::uint64_t version) const { return versions_.at(version); }
  Fragment fragment(std::uint32_t id) const { return head()->fragments.find(id).value(); }
  Bitmap deleted(std::uint32_t id) const { return *deletions_.of(fragment(id)).value(); }
  /// The Lance transaction that the head records.
  const pb::Transaction& record() const { return record_; }
  /// The live rows, in order of address.
  std::vector<ScannedRow> scan(const View& view) const;
  std::vector<ScannedRow> scan() const { return scan({.state = head()}); }

  /// `fragment` with a new deletion file, as Lance would stage it.
  Fragment with_deletions(Fragment fragment, const Bitmap& offsets);
  /// A Rewrite that copies the live rows of some fragments of the head, in order, into one.
  Transaction compaction(const std::vector<std::uint32_t>& ids) const;
  Stages::DeletionReader deletion_reader() const;

 private:
  PreparedCommit new_member(std::vector<Transaction> transactions);
  absl::StatusOr<ChangePtr> change_of(const Transaction& transaction) const;
  void publish(const Candidate& candidate);

  std::vector<StatePtr> versions_;
  Deletions deletions_;
  pb::Transaction record_;
  std::vector<Outcome> outcomes_;
  RecentLog log_;
  Builder builder_;
  Resolver resolver_;
};

}  // namespace tiltyard::core
