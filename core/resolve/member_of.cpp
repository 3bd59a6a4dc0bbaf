#include "core/resolve/member_of.h"

#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/change/digest.h"

namespace tiltyard::core {

PreparedCommit member_of(std::span<const Transaction> transactions, TicketPtr ticket) {
  PreparedCommit member{.ticket = std::move(ticket), .digest = digest_of(transactions)};
  for (const Transaction& transaction : transactions) {
    const pb::Transaction& message = transaction.to_proto();
    if (member.tag.empty()) member.tag = message.tag();
    member.properties.insert(message.transaction_properties().begin(),
                             message.transaction_properties().end());
    member.reads.push_back(transaction.read_version());
  }
  return member;
}

absl::Status check_atomic(std::span<const Transaction> transactions,
                          std::span<const ChangePtr> steps) {
  if (steps.size() < 2) return absl::OkStatus();
  std::set<std::string_view> tags;
  std::set<std::string_view> uuids;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const pb::Transaction& message = transactions[i].to_proto();
    if (!folds(*steps[i])) {
      return invalid(
          "transaction %d (%s) needs a version of its own: only Appends, Deletes and "
          "Updates that move rows can be committed together",
          i + 1, std::string(operation_name(steps[i]->kind())));
    }
    if (!uuids.insert(message.uuid()).second)
      return invalid("transaction %s is given twice", message.uuid());
    if (!message.tag().empty()) tags.insert(message.tag());
  }
  return tags.size() < 2 ? absl::OkStatus()
                         : invalid("the transactions have different tags, and a version has one");
}

}  // namespace tiltyard::core
