// Usage: interop_deferred_remap TABLE REWRITE.txn legacy|tagged
//
// Commits a Rewrite as a job that defers remapping would: it reserves fragment ids, and hands over
// a reuse entry beside the transaction. Neither of the Lance packages that the tests use can.
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/base/uuid.h"
#include "core/index/deferral.h"
#include "core/index/reuse_history.h"
#include "core/index/system_entries.h"
#include "tests/support/file_contents.h"
#include "tiltyard/coordinator.h"

namespace tiltyard::core {
namespace {

absl::Status committed(const Outcome& outcome) {
  return outcome.committed() ? absl::OkStatus() : absl::AbortedError(outcome.message);
}

absl::StatusOr<pb::ReuseGroup> record_of(const pb::RewriteGroup& group, const Table& table,
                                         const Snapshot& read) {
  RowsByFragment survivors;
  for (const Fragment& source : group.old_fragments()) {
    ASSIGN_OR_RETURN(const auto deleted, table.deleted_rows(read, source.id()));
    survivors[source.id()] = Bitmap::below(source.physical_rows()) - Bitmap::of(deleted);
  }
  if (auto record = ordered_record(group, survivors)) return *std::move(record);
  return invalid("no record describes the group");
}

absl::Status commit_deferred(const Table& table, pb::Transaction message, bool tagged) {
  ASSIGN_OR_RETURN(const Snapshot read, table.snapshot_at(message.read_version()));
  pb::RewriteGroup& group = *message.mutable_rewrite()->mutable_groups(0);
  const Outcome reservation =
      table.commit(Transaction::reserve_fragments(read.version(), group.new_fragments_size()));
  RETURN_IF_ERROR(committed(reservation));
  std::uint32_t id = reservation.reserved.first;
  for (Fragment& fragment : *group.mutable_new_fragments()) fragment.set_id(id++);

  ASSIGN_OR_RETURN(const pb::ReuseGroup record, record_of(group, table, read));
  ASSIGN_OR_RETURN(pb::ReuseHistory history,
                   load_history(read.header(), find_reuse_entry(read.indices()), {}));
  if (tagged) {
    *history.add_transitions() = as_transition(record);
  } else {
    *history.add_legacy_versions()->add_groups() = record;
  }

  ASSIGN_OR_RETURN(Transaction rewrite, Transaction::from_proto(std::move(message)));
  pb::IndexMetadata& entry = rewrite.intent().reuse_entry.emplace();
  entry.set_name(std::string(kReuseEntryName));
  entry.mutable_uuid()->set_uuid(uuid_bytes_from(rewrite.uuid()));
  entry.set_index_version(tagged ? 1 : 0);
  if (write_history(history, entry)) return invalid("the history is too large to be inline");
  return committed(table.commit(std::move(rewrite)));
}

absl::Status run_deferred_remap(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) return invalid("usage: TABLE REWRITE.txn legacy|tagged");
  ASSIGN_OR_RETURN(const Transaction staged, Transaction::parse(contents_of(arguments[1])));
  if (staged.to_proto().rewrite().groups_size() != 1) return invalid("it must have one group");
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start({}));
  ASSIGN_OR_RETURN(const Table table, coordinator.open(arguments[0]));
  return commit_deferred(table, staged.to_proto(), arguments[2] == "tagged");
}

}  // namespace
}  // namespace tiltyard::core

int main(int count, char** arguments) {
  const absl::Status status =
      tiltyard::core::run_deferred_remap({arguments + 1, arguments + count});
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
