// `tiltyard append`
#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "io/store/storage.h"
#include "tools/cli/commands.h"
#include "tools/cli/receipt.h"
#include "tools/common/connection.h"
#include "tools/common/unsubmitted.h"

namespace tiltyard::tools {
namespace {

namespace fs = std::filesystem;

/// `location` with the links in it followed, as far as it exists.
fs::path without_links(const fs::path& location) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(location, error);
  return location.is_absolute() && !error ? real : location.lexically_normal();
}

/// The path, relative to the table, of the data file that the user calls `name`. The file need
/// not exist: a repeated call may name one that has been compacted away.
absl::StatusOr<std::string> data_file_in(const std::string& table, const std::string& name) {
  ASSIGN_OR_RETURN(const fs::path root, io::canonical_location(table));
  ASSIGN_OR_RETURN(const fs::path given, io::canonical_location(name));
  for (const fs::path& file : {given, root / name}) {
    const fs::path inside = (without_links(file.parent_path()) / file.filename())
                                .lexically_normal()
                                .lexically_relative(without_links(root / "data"));
    if (!inside.empty() && inside != "." && *inside.begin() != "..") {
      return ("data" / inside).string();
    }
  }
  return core::invalid("%s: not under the table's data/ folder", name);
}

absl::StatusOr<Transaction> stage_creation(const Table& table,
                                           const std::vector<std::string>& paths) {
  pb::Schema schema;
  std::vector<Fragment> fragments;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(DescribedFile file, table.inspect(path));
    if (fragments.empty()) schema = file.schema;
    if (!std::ranges::equal(schema.fields(), file.schema.fields(), core::same)) {
      return core::invalid("%s: its schema differs from that of %s", path, paths.front());
    }
    fragments.push_back(std::move(file.fragment));
  }
  return Transaction::create(std::move(schema), std::move(fragments));
}

absl::StatusOr<Transaction> stage_append(const Table& table,
                                         const std::vector<std::string>& paths) {
  const Version version = table.version();
  std::vector<Fragment> fragments;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(Fragment fragment, table.describe(path));
    fragments.push_back(std::move(fragment));
  }
  return Transaction::append(version, std::move(fragments));
}

absl::StatusOr<Outcome> create_or_append(const AppendCommand& command, const Table& table,
                                         const std::vector<std::string>& paths) {
  const auto commit = [&](Transaction transaction) {
    if (command.key) transaction.set_uuid(uuid_for_key(*command.key));
    return table.commit(std::move(transaction));
  };
  if (table.version().number == 0) {
    ASSIGN_OR_RETURN(Transaction creation, stage_creation(table, paths));
    creation.intent().stable_row_ids = command.stable_row_ids;
    Outcome outcome = commit(std::move(creation));
    if (outcome.status != Outcome::Status::kConflict) return outcome;
    // Someone else made the table first.
    RETURN_IF_ERROR(table.refresh().status());
  }
  ASSIGN_OR_RETURN(Transaction transaction, stage_append(table, paths));
  return commit(std::move(transaction));
}

/// The data files that an entry added, if it was a creation or an append.
std::vector<std::string> files_added_by(const LogEntry& entry) {
  std::vector<std::string> paths;
  for (const AppliedStep& step : entry.steps) {
    const pb::Transaction& applied = step.transaction;
    for (const Fragment& fragment :
         applied.has_overwrite() ? applied.overwrite().fragments() : applied.append().fragments()) {
      for (const pb::DataFile& file : fragment.files()) paths.push_back("data/" + file.path());
    }
  }
  return paths;
}

/// Returns the receipt of an earlier call with the same key if the log has one, and otherwise
/// `refusal`. A repeated call can be refused although the first one committed, because it may be
/// unable to stage the same transaction: the first may have created the table, or its files may
/// have been compacted away since.
Outcome first_receipt_or(Outcome refusal, const Table& table, std::vector<std::string> paths) {
  const absl::StatusOr<std::optional<LogEntry>> found = table.find(refusal.uuid);
  if (!found.ok()) {
    return {.status = Outcome::Status::kUnknown,
            .uuid = refusal.uuid,
            .message = absl::StrFormat("%s; and an earlier call may have committed: %s",
                                       refusal.message, found.status().message()),
            .retryable = !absl::IsUnknown(found.status())};
  }
  const std::optional<LogEntry>& entry = *found;
  if (!entry) return refusal;
  std::vector<std::string> committed = files_added_by(*entry);
  std::ranges::sort(committed);
  std::ranges::sort(paths);
  if (committed != paths) {
    return unsubmitted(core::invalid("this id committed other files, in version %d at offset %d",
                                     entry->version, entry->offset),
                       entry->uuid);
  }
  return {.status = Outcome::Status::kCommitted,
          .uuid = entry->uuid,
          .version = entry->version,
          .offset = entry->offset,
          .duplicate = true};
}

absl::StatusOr<Outcome> append_files(const AppendCommand& command, const std::string& uuid) {
  std::vector<std::string> paths;
  for (const std::string& name : command.files) {
    ASSIGN_OR_RETURN(std::string path, data_file_in(command.table.location, name));
    paths.push_back(std::move(path));
  }
  ASSIGN_OR_RETURN(const Connection connection, Connection::open(command.table));
  const absl::StatusOr<Outcome> tried = create_or_append(command, connection.table, paths);
  Outcome outcome = tried.ok() ? *tried : unsubmitted(tried.status(), uuid);
  if (outcome.committed() || !command.key) return outcome;
  return first_receipt_or(std::move(outcome), connection.table, std::move(paths));
}

}  // namespace

absl::StatusOr<Exit> run(const AppendCommand& command) {
  const std::string uuid = command.key ? uuid_for_key(*command.key) : "";
  const absl::StatusOr<Outcome> tried = append_files(command, uuid);
  const Outcome outcome = tried.ok() ? *tried : unsubmitted(tried.status(), uuid);
  print_receipt(outcome, command.table.location, command.json);
  return outcome.committed() ? Exit::kSuccess : Exit::kRefused;
}

}  // namespace tiltyard::tools
