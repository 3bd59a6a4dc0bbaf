#include "core/resolve/prepared_commit.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/status.h"
#include "core/change/row_write.h"
#include "core/change/transaction_files.h"

namespace tiltyard::core {

PreparedCommit PreparedCommit::of(SubmissionId id, std::span<const Transaction> transactions,
                                  Digest digest) {
  PreparedCommit commit{.id = id,
                        .uuid = transactions.front().uuid(),
                        .has_key = transactions.front().has_key(),
                        .digest = std::move(digest)};
  for (const Transaction& transaction : transactions) {
    const pb::Transaction& message = transaction.to_proto();
    if (commit.tag.empty()) commit.tag = message.tag();
    commit.properties.insert(message.transaction_properties().begin(),
                             message.transaction_properties().end());
    (transaction.row_write() != nullptr ? commit.known_versions : commit.reads)
        .push_back(transaction.read_version());
  }
  return commit;
}

std::uint64_t PreparedCommit::oldest_read(std::uint64_t head) const {
  std::uint64_t oldest = head;
  for (const Version& read : reads) {
    if (read.number != 0) oldest = std::min(oldest, read.number);
  }
  for (const Version& known : unconfirmed) oldest = std::min(oldest, known.number);
  return oldest;
}

bool PreparedCommit::looks_up_keys() const {
  return writes_rows() && std::ranges::any_of(steps, [](const ChangePtr& step) {
           return step->row_write && step->row_write->looks_up_keys();
         });
}

std::uint64_t estimate_work(std::span<const Transaction> transactions, std::size_t bytes,
                            std::size_t fragments) {
  constexpr std::uint64_t kWorkOfAFragment = 128;
  std::uint64_t work = bytes;
  for (const Transaction& transaction : transactions) {
    if (transaction.row_write() != nullptr) continue;
    const pb::Transaction& message = transaction.to_proto();
    if (!message.has_append() && !message.has_deletion() && !message.has_update())
      work += fragments * kWorkOfAFragment;
    for (const auto& group : message.rewrite().groups()) {
      for (const pb::DataFragment& old : group.old_fragments()) work += old.physical_rows();
    }
  }
  return work;
}

bool folds(const Change& change) {
  const pb::Transaction& transaction = change.transaction;
  // A record names each MemWAL shard once, so each generation is published with its own rows.
  return transaction.has_append() || transaction.has_deletion() ||
         (transaction.has_update() && !change.in_place() &&
          transaction.update().compacted_sstables().empty());
}

absl::Status check_atomic(std::span<const Transaction> transactions,
                          std::span<const ChangePtr> steps) {
  if (steps.size() < 2) return absl::OkStatus();
  std::set<std::string_view> tags;
  std::set<std::string_view> uuids;
  bool has_staged_fragments = false;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const pb::Transaction& message = transactions[i].to_proto();
    if (!folds(*steps[i])) {
      return invalid(
          "transaction %d (%s) needs a version of its own: only Appends, Deletes and "
          "Updates that move rows can be committed together",
          i + 1, std::string(operation_name(steps[i]->kind())));
    }
    if (has_staged_fragments && steps[i]->row_write && steps[i]->row_write->looks_up_keys()) {
      return invalid(
          "transaction %d (%s) must come before those with staged fragments, whose keys are not "
          "known",
          i + 1, std::string(steps[i]->row_write->name()));
    }
    has_staged_fragments = has_staged_fragments || !new_fragments(steps[i]->transaction).empty();
    if (!uuids.insert(message.uuid()).second)
      return invalid("transaction %s is given twice", message.uuid());
    if (!message.tag().empty()) tags.insert(message.tag());
  }
  return tags.size() < 2 ? absl::OkStatus()
                         : invalid("the transactions have different tags, and a version has one");
}

}  // namespace tiltyard::core
