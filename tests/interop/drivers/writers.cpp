// Usage: interop_writers TABLE THREADS INTERVAL_MS FIRST_ID SEED_ROWS
//
// Threads append, delete and update rows of their own until the standard input ends. They share out
// SEED_ROWS rows of the table from FIRST_ID on, of which row i must be at offset i % 1000 of
// fragment i / 1000. Each change prints two lines, which support/writers.mjs reads:
//
//   try ID VALUE         VALUE is "-" for a delete
//   STATUS ID MESSAGE
#include <atomic>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <absl/strings/str_format.h>

#include "core/base/status.h"
#include "tiltyard/coordinator.h"
#include "tools/sample_table/row_store.h"

namespace tiltyard::tools {
namespace {

constexpr std::int64_t kRowsPerFragment = 1000;

struct OwnRow {
  Row row;
  RowAddress address;
  /// A version that has it there.
  Version seen;
};

void say(const std::string& line) {
  absl::PrintF("%s", line + "\n");
  static_cast<void>(std::fflush(stdout));
}

class Writer {
 public:
  Writer(Table table, RowStore files, std::int64_t next_id)
      : table_(std::move(table)), files_(std::move(files)), next_id_(next_id), random_(next_id) {}

  void adopt(std::int64_t id) {
    const RowAddress address{static_cast<std::uint32_t>(id / kRowsPerFragment),
                             static_cast<std::uint32_t>(id % kRowsPerFragment)};
    rows_.push_back({{.id = id}, address, table_.version()});
  }

  absl::Status step() {
    const std::uint64_t choice = rows_.empty() ? 0 : random_() % 3;
    if (choice == 0) return write({.id = next_id_++}, {}, table_.version());
    std::swap(rows_[random_() % rows_.size()], rows_.back());
    const OwnRow old = rows_.back();
    rows_.pop_back();
    const Version read = random_() % 2 == 0 ? old.seen : table_.version();
    if (choice == 1) return write({old.row.id, old.row.value + 1}, {old.address}, read);
    commit(Transaction::delete_rows(read, {old.address}), old.row.id, "-");
    return absl::OkStatus();
  }

 private:
  absl::Status write(Row row, std::vector<RowAddress> replaced, Version read) {
    ASSIGN_OR_RETURN(const Fragment fragment, files_.write({&row, 1}));
    const Outcome outcome =
        commit(replaced.empty() ? Transaction::append(read, {fragment})
                                : Transaction::update_rows(read, std::move(replaced), {fragment}),
               row.id, std::to_string(row.value));
    // A row whose change did not plainly commit is left alone from then on.
    if (outcome.committed() && !outcome.duplicate) {
      rows_.push_back({row, {.fragment = outcome.new_fragment_ids.at(0)}, outcome.version});
    }
    return absl::OkStatus();
  }

  Outcome commit(Transaction transaction, std::int64_t id, const std::string& value) {
    say(absl::StrFormat("try %d %s", id, value));
    Outcome outcome = table_.commit(std::move(transaction));
    say(absl::StrFormat("%s %d %s", to_string(outcome.status), id, outcome.message));
    return outcome;
  }

  Table table_;
  RowStore files_;
  std::int64_t next_id_;
  std::mt19937_64 random_;
  std::vector<OwnRow> rows_;
};

absl::Status run_writers(const std::vector<std::string>& words) {
  if (words.size() != 5) return core::invalid("expected five arguments");
  const int count = std::stoi(words[1]);
  const std::chrono::milliseconds interval(std::stoi(words[2]));
  const std::int64_t first_id = std::stoll(words[3]);
  const std::int64_t end_id = first_id + std::stoll(words[4]);
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  ASSIGN_OR_RETURN(const Table table, coordinator.open(words[0], {.publish_interval = interval}));
  ASSIGN_OR_RETURN(const RowStore files, RowStore::open(words[0]));

  std::atomic<bool> ended = false;
  std::vector<absl::Status> statuses(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      Writer writer(table, files, (first_id + index + 1) * 1'000'000);
      for (std::int64_t id = first_id + index; id < end_id; id += count) writer.adopt(id);
      while (!ended && statuses[index].ok()) statuses[index] = writer.step();
    });
  }
  while (std::getchar() != EOF) {
  }
  ended = true;
  for (std::thread& thread : threads) thread.join();
  for (const absl::Status& status : statuses) RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

}  // namespace
}  // namespace tiltyard::tools

int main(int count, char** arguments) {
  const absl::Status status = tiltyard::tools::run_writers({arguments + 1, arguments + count});
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
