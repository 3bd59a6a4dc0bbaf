// A table on disk, with coordinators that come and go, and what stock Lance does to it meanwhile.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <system_error>
#include <variant>
#include <vector>

#include <absl/strings/str_format.h>
#include <gmock/gmock.h>

#include "core/format/paths.h"
#include "core/table/manifest_file.h"
#include "tests/support/file_contents.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temporary_folder.h"
#include "tiltyard/coordinator.h"
#include "tools/sample_table/row_store.h"

namespace tiltyard::testing {

/// A coordinator with the table open. Ending it archives the log.
struct Process {
  explicit Process(const std::string& path)
      : coordinator(Coordinator::start({.actor_threads = 1, .io_threads = 1}).value()),
        table(coordinator.open(path, {.sync = false}).value()) {}

  Coordinator coordinator;
  Table table;
};

inline void overwrite(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

/// The events that are ready: "3@v5" for an entry's offset and version, "gap 1-2", "others 3-4".
inline std::vector<std::string> events_of(Feed& feed) {
  std::vector<std::string> events;
  while (const auto event = feed.next().value()) {
    if (const auto* entry = std::get_if<LogEntry>(&*event)) {
      events.push_back(absl::StrFormat("%d@v%d", entry->offset, entry->version));
    } else if (const auto* gap = std::get_if<LogGap>(&*event)) {
      events.push_back(absl::StrFormat("gap %d-%d", gap->first_offset, gap->end_offset - 1));
    } else {
      const auto& others = std::get<ForeignVersions>(*event);
      events.push_back(absl::StrFormat("others %d-%d", others.first, others.last));
    }
  }
  return events;
}

MATCHER_P2(IsRefused, status, text, "") {
  return arg.status == status && arg.message.find(text) != std::string::npos;
}

MATCHER_P(RepeatsReceipt, first, "") {
  return first.committed() && arg.committed() && arg.duplicate && arg.version == first.version &&
         arg.offset == first.offset && arg.epoch == first.epoch;
}

/// Version 1, at offset 0, has fragment 0 with four rows.
class LoggedTable : public ::testing::Test {
 protected:
  LoggedTable() { create(); }

  void create() {
    process_.emplace(path_);
    commit(Transaction::create(tools::row_schema(), {new_rows(4)}));
  }

  const Table& table() { return process_ ? process_->table : process_.emplace(path_).table; }
  /// The next use of `table()` starts a new coordinator.
  void stop() { process_.reset(); }

  Fragment new_rows(std::size_t count = 1) const {
    return tools::RowStore::open(path_)->write(tools::numbered_rows(0, count)).value();
  }
  Transaction append() { return Transaction::append(table().version(), {new_rows()}); }
  Outcome commit(const Transaction& transaction) {
    Outcome outcome = table().commit(transaction);
    EXPECT_TRUE(outcome.committed()) << outcome;
    return outcome;
  }
  std::uint64_t row_count() { return table().refresh()->row_count(); }
  std::vector<std::string> events_from(std::uint64_t offset) {
    Feed feed = table().feed(offset);
    return events_of(feed);
  }

  std::string at(const std::string& path) const { return path_ + "/" + path; }
  std::string manifest(std::uint64_t version) const {
    return at(core::manifest_path(version, core::Naming::kV2));
  }
  /// In order of name.
  std::vector<std::string> files_in(const std::string& folder, const std::string& suffix) const {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::directory_iterator(at(folder))) {
      if (entry.path().string().ends_with(suffix)) paths.push_back(entry.path());
    }
    std::ranges::sort(paths);
    return paths;
  }
  std::vector<std::string> segments() const { return files_in("_tiltyard/log", ".log"); }

  /// Commits as stock Lance would, with no frame: an empty Append, or else a Restore.
  void commit_as_lance(std::optional<std::uint64_t> restored = std::nullopt) const {
    const std::string head = files_in("_versions", ".manifest").front();
    core::TableState state = *core::parse_manifest_file(contents_of(head))->state;
    pb::Transaction transaction;
    transaction.set_read_version(state.header.version());
    transaction.mutable_append();
    if (restored) {
      transaction.mutable_restore()->set_version(*restored);
      state = *core::parse_manifest_file(contents_of(manifest(*restored)))->state;
    }
    const std::uint64_t version = transaction.read_version() + 1;
    state.header.set_version(version);
    state.header.set_transaction_file(absl::StrFormat("%d-lance.txn", version - 1));
    const std::string record = core::encode(transaction);
    overwrite(at(core::transaction_path(state.header.transaction_file())), record);
    overwrite(at("staged"), core::join(core::encode_manifest_file(state, record, "")));
    std::filesystem::rename(at("staged"), manifest(version));
  }

  /// Removes every version but the newest.
  void clean_up() const {
    const std::vector<std::string> newest_first = files_in("_versions", ".manifest");
    for (std::size_t i = 1; i < newest_first.size(); ++i) std::filesystem::remove(newest_first[i]);
  }

  /// Removes the table under a coordinator that is open. That may still be writing a hint or a
  /// segment, which would make a plain removal fail on a folder that is not empty.
  void drop() const {
    std::filesystem::rename(path_, folder_ / "dropped");
    std::error_code ignored;
    std::filesystem::remove_all(folder_ / "dropped", ignored);
  }

  /// Runs `commits`, and leaves the table as if their coordinator had died before archiving them.
  template <class Commits>
  void crash_after(const Commits& commits) {
    stop();
    std::filesystem::copy(at("_tiltyard/log"), folder_ / "saved");
    commits();
    stop();
    std::filesystem::remove_all(at("_tiltyard/log"));
    std::filesystem::rename(folder_ / "saved", at("_tiltyard/log"));
  }

  TemporaryFolder folder_;
  std::string path_ = folder_ / "table";

 private:
  std::optional<Process> process_;
};

}  // namespace tiltyard::testing
