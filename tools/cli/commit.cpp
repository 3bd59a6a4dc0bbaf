// `tiltyard commit`
#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "tools/cli/commands.h"
#include "tools/cli/receipt.h"
#include "tools/common/connection.h"
#include "tools/common/input_file.h"
#include "tools/common/unsubmitted.h"

namespace tiltyard::tools {
namespace {

absl::StatusOr<Transaction> read_transaction_file(const CommitCommand& command,
                                                  const std::string& path) {
  ASSIGN_OR_RETURN(const std::string bytes, read_input_file(path, core::kMaxTransactionBytes));
  ASSIGN_OR_RETURN(Transaction transaction, Transaction::parse(bytes));
  transaction.intent().keeps_row_order =
      command.ordered_rewrites && transaction.to_proto().has_rewrite();
  transaction.intent().stable_row_ids =
      command.stable_row_ids && transaction.read_version().number == 0;
  return transaction;
}

std::vector<Outcome> refuse_each(const std::vector<Transaction>& transactions,
                                 const absl::Status& why) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(transactions.size());
  for (const Transaction& each : transactions) outcomes.push_back(unsubmitted(why, each.uuid()));
  return outcomes;
}

/// Returns one outcome for each transaction, in the same order.
std::vector<Outcome> submit_files(const CommitCommand& command,
                                  std::vector<Transaction> transactions) {
  if (transactions.empty()) return {};
  TableOptions settings{.others_keep_row_order = command.others_keep_row_order};
  settings.max_in_flight = std::max(settings.max_in_flight, transactions.size());
  const absl::StatusOr<Connection> connection = Connection::open(command.table, settings);
  if (!connection.ok()) return refuse_each(transactions, connection.status());

  const CommitOptions options{.expect_version = command.expect_version};
  std::vector<Outcome> outcomes(transactions.size());
  if (command.atomic) {
    std::ranges::fill(outcomes, connection->table.commit_atomic(std::move(transactions), options));
  } else {
    auto pending = connection->table.commit_all(std::move(transactions), options);
    std::ranges::transform(pending, outcomes.begin(), [](auto& future) { return future.get(); });
  }
  return outcomes;
}

}  // namespace

absl::StatusOr<Exit> run(const CommitCommand& command) {
  std::vector<Transaction> transactions;
  std::vector<absl::Status> faults;
  absl::Status first_fault;
  for (const std::string& path : command.files) {
    absl::StatusOr<Transaction> transaction = read_transaction_file(command, path);
    faults.push_back(core::about(path, transaction.status()));
    first_fault.Update(faults.back());
    if (transaction.ok()) transactions.push_back(*std::move(transaction));
  }

  const std::vector<Outcome> outcomes =
      command.atomic && !first_fault.ok()
          ? refuse_each(transactions, core::about("in the same atomic commit", first_fault))
          : submit_files(command, std::move(transactions));

  Exit exit = Exit::kSuccess;
  auto submitted = outcomes.begin();
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const Outcome outcome = faults[i].ok() ? *submitted++ : unsubmitted(faults[i]);
    print_receipt(outcome, command.files[i], command.json);
    if (!outcome.committed()) exit = Exit::kRefused;
  }
  return exit;
}

}  // namespace tiltyard::tools
