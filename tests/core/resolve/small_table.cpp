#include "tests/core/resolve/small_table.h"

#include <algorithm>
#include <memory>
#include <ostream>
#include <utility>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "core/base/status.h"
#include "core/change/diff.h"
#include "core/format/row_ids.h"
#include "core/resolve/prepared_commit.h"
#include "core/table/manifest_file.h"

namespace tiltyard::core {
namespace {

int next_serial() {
  static int serial = 0;
  return ++serial;
}

Values values_in(const Fragment& fragment) {
  const std::vector<std::string> parts = absl::StrSplit(fragment.files(0).path(), '_');
  Values values(parts.size() - 1);
  std::transform(parts.begin() + 1, parts.end(), values.begin(),
                 [](const std::string& part) { return std::stoi(part); });
  return values;
}

}  // namespace

pb::DataFile column_file(const std::vector<int>& fields) {
  pb::DataFile file;
  file.set_path("file" + std::to_string(next_serial()));
  file.set_file_major_version(2);
  for (const int field : fields) {
    file.add_column_indices(file.fields_size());
    file.add_fields(field);
  }
  return file;
}

Fragment fragment_of(const Values& values, const std::vector<int>& fields) {
  Fragment fragment;
  fragment.set_physical_rows(values.size());
  *fragment.add_files() = column_file(fields);
  *fragment.mutable_files(0)->mutable_path() += '_' + absl::StrJoin(values, "_");
  return fragment;
}

pb::Schema schema_of(const std::vector<int>& fields) {
  pb::Schema schema;
  for (const int id : fields) {
    pb::Field& field = *schema.add_fields();
    field.set_id(id);
    field.set_name("c" + std::to_string(id));
    field.set_parent_id(-1);
    field.set_logical_type("int64");
    field.set_nullable(true);
  }
  return schema;
}

std::ostream& operator<<(std::ostream& out, const ScannedRow& row) {
  return out << absl::StrFormat("%d at %d:%d (id %d, versions %d and %d)", row.value,
                                row.address.fragment, row.address.offset, row.id, row.created,
                                row.updated);
}

Values sorted_values(const std::vector<ScannedRow>& rows) {
  Values values(rows.size());
  std::ranges::transform(rows, values.begin(), &ScannedRow::value);
  std::ranges::sort(values);
  return values;
}

SmallTable::SmallTable(bool stable_row_ids) : versions_{std::make_shared<const TableState>()} {
  Transaction create = Transaction::create(schema_of({0, 1}),
                                           {fragment_of({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}),
                                            fragment_of({10, 11, 12, 13, 14, 15, 16, 17, 18, 19})});
  create.intent().stable_row_ids = stable_row_ids;
  const Outcome outcome = commit(create);
  INVARIANT(outcome.committed());
}

PreparedCommit SmallTable::new_member(std::vector<Transaction> transactions) {
  outcomes_.emplace_back().uuid = transactions.front().uuid();
  return PreparedCommit::of(outcomes_.size() - 1, transactions, pack_and_digest(transactions));
}

absl::StatusOr<ChangePtr> SmallTable::change_of(const Transaction& transaction) const {
  const pb::Transaction& message = transaction.to_proto();
  ASSIGN_OR_RETURN(Change change, begin_change(transaction, at(message.read_version())));
  const DiffInputs inputs{
      .deletions = deletions_,
      .restored = message.has_restore() ? at(message.restore().version()) : nullptr};
  RETURN_IF_ERROR(finish_change(change, transaction.intent(), inputs));
  return std::make_shared<const Change>(std::move(change));
}

std::size_t SmallTable::queue(const std::vector<Transaction>& atomic,
                              const CommitOptions& options) {
  PreparedCommit member = new_member(atomic);
  member.expect_version = options.expect_version;
  for (const Transaction& transaction : atomic) {
    const auto change = change_of(transaction);
    member.fault.Update(change.status());
    if (change.ok()) member.steps.push_back(*change);
  }
  if (member.fault.ok()) member.fault = check_atomic(atomic, member.steps);
  resolver_.enqueue(std::make_shared<const PreparedCommit>(std::move(member)));
  return outcomes_.size() - 1;
}

std::size_t SmallTable::queue(const Stages& stages) {
  PreparedCommit member = new_member(stages.transactions());
  member.steps = stages.steps();
  resolver_.enqueue(std::make_shared<const PreparedCommit>(std::move(member)));
  return outcomes_.size() - 1;
}

std::vector<Outcome> SmallTable::run() {
  while (resolver_.can_close_group()) {
    const Group group = resolver_.close_group({.recent = log_}, {.bytes = 1 << 30}).value();
    const auto built = builder_.build(group, {.deletions = deletions_,
                                              .seed = std::to_string(next_serial()),
                                              .encoding = {.max_inline_change_bytes = 1 << 20}});
    if (const auto* candidate = std::get_if<Candidate>(&built)) {
      publish(*candidate);
    } else {
      resolver_.rejected(std::get<std::vector<Rejection>>(built));
    }
  }
  return std::exchange(outcomes_, {});
}

void SmallTable::publish(const Candidate& candidate) {
  resolver_.built(candidate.head,
                  candidate.has_version() ? std::optional(candidate.record) : std::nullopt);
  resolver_.published();
  for (const auto* replies : {&candidate.receipts, &candidate.replies}) {
    for (auto [id, outcome] : *replies) {
      outcome.uuid = outcomes_.at(id).uuid;
      outcomes_.at(id) = std::move(outcome);
    }
  }
  if (!candidate.has_version()) return;
  const ManifestFile stored = parse_manifest_file(join(candidate.manifest)).value();
  versions_.push_back(stored.state);
  record_ = stored.transaction.value();
  log_.add(candidate.frame);
  for (const auto& [key, offsets] : candidate.deletions.all()) deletions_.add(key, offsets);
}

Outcome SmallTable::commit(const Transaction& transaction) {
  return commit_together({transaction}).front();
}

std::vector<Outcome> SmallTable::commit_together(const std::vector<Transaction>& transactions) {
  for (const Transaction& transaction : transactions) queue({transaction});
  return run();
}

std::vector<ScannedRow> SmallTable::scan(const View& view) const {
  std::vector<ScannedRow> rows;
  for (const Fragment& fragment : view.state->fragments.all()) {
    const bool staged = view.unstored->all().contains(Deletions::key_of(fragment));
    const Bitmap live = (staged ? *view.unstored : deletions_).live_in(fragment).value();
    const Values values = values_in(fragment);
    for (const std::uint32_t offset : live.values()) {
      ScannedRow& row = rows.emplace_back(
          ScannedRow{.value = values.at(offset),
                     .address = {static_cast<std::uint32_t>(fragment.id()), offset}});
      if (!view.state->stable_row_ids()) continue;
      row.id = row_ids_of(fragment).value().at(offset);
      row.created = created_at_of(fragment).value().at(offset);
      row.updated = last_updated_at_of(fragment).value().at(offset);
    }
  }
  return rows;
}

Fragment SmallTable::with_deletions(Fragment fragment, const Bitmap& offsets) {
  fragment.mutable_deletion_file()->set_id(next_serial());
  fragment.mutable_deletion_file()->set_num_deleted_rows(offsets.size());
  deletions_.add(Deletions::key_of(fragment), std::make_shared<const Bitmap>(offsets));
  return fragment;
}

Transaction SmallTable::compaction(const std::vector<std::uint32_t>& ids) const {
  RewriteGroup group;
  Values values;
  for (const std::uint32_t id : ids) {
    group.old_fragments.push_back(fragment(id));
    for (const ScannedRow& row : scan()) {
      if (row.address.fragment == id) values.push_back(row.value);
    }
  }
  group.new_fragments = {fragment_of(values)};
  Transaction rewrite = Transaction::rewrite(version(), {group});
  rewrite.intent().keeps_row_order = true;
  return rewrite;
}

Stages::DeletionReader SmallTable::deletion_reader() const {
  return [this](const StatePtr& /*state*/, const std::vector<Fragment>& fragments) {
    Deletions asked;
    for (const Fragment& fragment : fragments) {
      asked.add(Deletions::key_of(fragment), deletions_.all().at(Deletions::key_of(fragment)));
    }
    return asked;
  };
}

}  // namespace tiltyard::core
