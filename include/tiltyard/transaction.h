// A transaction: one Lance operation, whose files are already written, and the version it read. Or
// else a row write, which brings its rows as values and reads nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/operation_parts.h"
#include "tiltyard/rows.h"
#include "tiltyard/transaction.pb.h"
#include "tiltyard/version.h"

namespace tiltyard {

namespace api {
struct FirstSubmission;
}
namespace core {
struct RowWrite;
}

using Properties = std::map<std::string, std::string>;

/// `std::monostate` stands for an operation newer than this library.
using Operation =
    std::variant<std::monostate, pb::Append, pb::Delete, pb::Overwrite, pb::CreateIndex,
                 pb::Rewrite, pb::Merge, pb::Restore, pb::ReserveFragments, pb::Update, pb::Project,
                 pb::UpdateConfig, pb::DataReplacement, pb::UpdateMemWalState, pb::Clone,
                 pb::UpdateBases, pb::DataOverlay>;

/// The keys that an upsert inserted.
struct InsertedKeys {
  using Part = std::variant<std::int64_t, std::string>;

  /// The fields that make up a key.
  std::vector<std::int32_t> field_ids;
  /// Each key has one part for each field.
  std::vector<std::vector<Part>> keys;

  friend bool operator==(const InsertedKeys&, const InsertedKeys&) = default;
};

/// What the submitter knows, and a serialized Lance transaction has no place for.
struct Intent {
  /// Delete, Update: the rows that it deletes or moves, by their address in the read version.
  /// They add to those that its staged deletion files show, so no such file need be written.
  std::vector<RowAddress> affected_rows;

  /// Update: its inserted keys. Upserts that give them conflict only over a key that they share.
  std::optional<InsertedKeys> inserted_keys;

  /// Rewrite: promises that each group's new fragments hold the live rows of its old ones in
  /// the same order. A false promise deletes the wrong rows.
  bool keeps_row_order = false;
  /// Rewrite: for each group, the old address of each new row. For jobs that sort or cluster.
  std::vector<std::vector<RowAddress>> row_sources;
  /// Rewrite: the fragment reuse entry that the job made, when it deferred remapping indices.
  std::optional<pb::IndexMetadata> reuse_entry;

  /// Merge that only adds nullable columns: commit over inserts and deletes made meanwhile,
  /// leaving the columns null in fragments that it never saw.
  bool leave_new_rows_null = false;

  /// Creating a table: give its rows ids that survive updates and compaction.
  bool stable_row_ids = false;
  /// Creating or overwriting a table: its file version, such as "2.1". Empty follows its files.
  std::string file_version;

  /// Delete, Update: more affected rows, as bitmaps. The same rows mean the same in either form.
  BitmapsByFragment affected_bitmaps;

  /// Rewrite: the ids that its job reserved. A new fragment with any other id but 0 is then
  /// refused, where it would otherwise take an id from some other job's reservation.
  std::optional<FragmentRange> reserved;

  friend bool operator==(const Intent& a, const Intent& b);
};

/// A plain value. Each new one draws a random uuid, and a uuid commits at most once.
class Transaction {
 public:
  Transaction(Version read_version, Operation operation);
  Transaction(Version read_version, Operation operation, std::string tag);

  // Row writes. Each is applied to the table as it then is, so none conflicts, and of two upserts
  // of one key the later wins. Columns match by name. The first two make the table if there is
  // none.
  //
  // The first submission of one, or of a copy, notes the table's version as its read version,
  // unless one was set. That only lets a resubmission be recognized, so use each on one table.

  /// May leave out nullable columns. It looks at no existing row, even if it names the `key`
  /// columns. That only spares staged upserts of other keys a conflict.
  static Transaction insert(const Rows& rows, std::vector<std::string> key = {});
  /// Replaces each row that has one of the keys, and inserts the rest. It brings whole rows.
  static Transaction upsert(const Rows& rows, std::vector<std::string> key);
  /// Deletes each row that has one of the `keys`, whose columns are the key.
  static Transaction delete_keys(const Rows& keys);

  /// Makes the table. It conflicts if there already is one.
  static Transaction create(pb::Schema schema, std::vector<Fragment> fragments);
  /// The same for an empty table of file version 2.1, as a row write would make it.
  static Transaction create(pb::Schema schema);
  static Transaction append(Version read_version, std::vector<Fragment> fragments);
  static Transaction delete_rows(Version read_version, std::vector<RowAddress> rows);
  /// Deletes `rows` and adds `fragments`, which hold their new values and any inserted rows.
  static Transaction update_rows(Version read_version, std::vector<RowAddress> rows,
                                 std::vector<Fragment> fragments);
  /// The same two, for any number of rows.
  static Transaction delete_row_set(Version read_version, RowSet rows);
  static Transaction update_row_set(Version read_version, RowSet rows,
                                    std::vector<Fragment> fragments);
  /// Replaces the table's schema and rows.
  static Transaction overwrite(Version read_version, pb::Schema schema,
                               std::vector<Fragment> fragments);
  static Transaction restore(Version read_version, std::uint64_t version);

  /// Gives `fragments` the column files that they now list. With stable row ids, `changed` says
  /// which rows take the new version's stamp; a fragment that it leaves out takes it throughout.
  static Transaction update_columns(Version read_version, std::vector<Fragment> fragments,
                                    const OffsetsByFragment& changed = {});
  static Transaction replace_data(Version read_version, std::vector<Replacement> replacements);
  static Transaction overlay(Version read_version, std::vector<Overlay> overlays);
  /// Adds or alters columns. `fragments` are all of the read version's, with their new files.
  static Transaction merge(Version read_version, pb::Schema schema, std::vector<Fragment> fragments,
                           Nullability nullability = Nullability::kMayTighten);
  /// Drops or renames columns, or changes their nullability. Metadata of the schema is ignored.
  static Transaction project(Version read_version, pb::Schema schema,
                             Nullability nullability = Nullability::kMayTighten);

  /// Compaction. `remapped` are the index segments that the job rebuilt for the new addresses.
  static Transaction rewrite(Version read_version, std::vector<RewriteGroup> groups,
                             std::vector<pb::RewrittenIndex> remapped = {});
  /// Takes fragment ids for a rewrite that must know them before it commits.
  static Transaction reserve_fragments(Version read_version, std::uint32_t count);

  /// Adds `segments`, built from the read version, in place of the read version's `replaced`.
  static Transaction create_index(Version read_version, const std::vector<IndexSegment>& segments,
                                  std::vector<pb::IndexMetadata> replaced = {});
  static Transaction drop_index(Version read_version, std::vector<pb::IndexMetadata> segments);

  static Transaction update_config(Version read_version, const ConfigEdits& edits);
  static Transaction update_bases(Version read_version, const std::vector<Base>& bases);
  /// Records, by the uuid of each MemWAL shard, the newest generation merged into the table.
  static Transaction update_mem_wal_state(Version read_version,
                                          const std::map<std::string, std::uint64_t>& generations);

  /// Fails if `message` has no operation at all.
  static absl::StatusOr<Transaction> from_proto(pb::Transaction message);
  /// Reads the bytes of a `.txn` file.
  static absl::StatusOr<Transaction> parse(std::string_view bytes);
  /// Lance's form, which leaves out the intent, the read version's fingerprint and `has_key`. A
  /// row write has no such form until it is applied, and so has no operation here.
  const pb::Transaction& to_proto() const { return message_; }
  std::string serialize() const;

  Version read_version() const { return {message_.read_version(), read_fingerprint_}; }
  const std::string& uuid() const { return message_.uuid(); }
  /// Whether the uuid was given by `set_key`.
  bool has_key() const { return has_key_; }
  /// A copy of the operation.
  Operation operation() const;
  /// Lance's name for the operation, such as "Append". Or "Insert", "Upsert" or "DeleteKeys".
  std::string_view operation_name() const;
  std::optional<std::string> tag() const;
  Properties properties() const;
  const Intent& intent() const { return intent_; }
  /// For the library's own use. Null unless it is a row write.
  const core::RowWrite* row_write() const { return row_write_.get(); }

  Intent& intent() { return intent_; }
  Transaction& set_read_version(Version version);
  /// A second submission of a committed uuid is `invalid` unless it has the same content.
  Transaction& set_uuid(std::string uuid);
  /// Sets the uuid to `uuid_for_key(key)`. If that key has been committed, the outcome is its first
  /// receipt, as a duplicate, whatever this transaction holds. So a job that is run again, and
  /// writes new files, commits once. An atomic commit goes by the key of its first transaction.
  Transaction& set_key(std::string_view key);
  Transaction& set_tag(std::string tag);
  Transaction& set_property(const std::string& key, std::string value);

  /// The bytes of memory that it holds.
  std::size_t deep_size() const;

  friend bool operator==(const Transaction& a, const Transaction& b);
  friend std::ostream& operator<<(std::ostream& out, const Transaction& transaction);

 private:
  friend struct api::FirstSubmission;

  explicit Transaction(pb::Transaction message) : message_(std::move(message)) {}
  Transaction(RowWriteKind kind, const Rows& rows, std::vector<std::string> key);

  pb::Transaction message_;
  std::uint64_t read_fingerprint_ = 0;
  bool has_key_ = false;
  Intent intent_;
  std::shared_ptr<const core::RowWrite> row_write_;
  std::shared_ptr<api::FirstSubmission> first_submission_;
};

/// The uuid that stands for a key of the caller's own, so that a job run twice commits once.
std::string uuid_for_key(std::string_view key);

/// For `update_rows` on a table with stable row ids: says that the first rows of `fragment` are
/// the ones with these ids, moved. Rows that have none count as inserted.
void keep_row_ids(Fragment& fragment, const std::vector<std::uint64_t>& ids);

}  // namespace tiltyard
