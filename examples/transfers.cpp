// Many threads move amounts between the rows of one table, and the total is the same at every
// version. Each transfer stages two updates, reads its own writes, and commits both or neither.
//
// Usage: transfers [NEW_TABLE]
//
// A real service writes and scans its data files with Lance. Here tools/sample_table stands in for
// that.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <tiltyard/coordinator.h>
#include <tiltyard/staging.h>

#include "tools/sample_table/scan.h"

namespace {

using tiltyard::tools::PlacedRow;
using tiltyard::tools::Row;

constexpr std::int64_t kAccounts = 24;
constexpr std::int64_t kOpeningBalance = 100;
constexpr int kThreads = 8;
constexpr int kTransfersEach = 10;
constexpr int kMaxAttempts = 1000;

class Bank {
 public:
  Bank(tiltyard::Coordinator& coordinator, const std::filesystem::path& path)
      : path_(path),
        table_(coordinator.open(path.string()).value()),
        files_(tiltyard::tools::RowStore::open(path.string()).value()) {
    std::vector<Row> accounts = tiltyard::tools::numbered_rows(0, kAccounts);
    for (Row& account : accounts) account.value = kOpeningBalance;
    const tiltyard::Outcome created = table_.commit(tiltyard::Transaction::create(
        tiltyard::tools::row_schema(), {files_.write(accounts).value()}));
    if (!created.committed()) throw std::runtime_error(created.message);
  }

  /// Returns false if it would overdraw the account.
  bool transfer(std::int64_t from, std::int64_t to, std::int64_t amount) const {
    for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
      tiltyard::StagingArea area(table_);
      add(area, to, amount);
      add(area, from, -amount);
      if (find(area.view(), from).row.value < 0) {
        remove_unused_files(area);
        return false;  // The table never knew.
      }
      const tiltyard::Outcome outcome = area.commit();
      remove_unused_files(area);
      if (outcome.committed()) return true;
      // Only a conflict calls for staging again: another transfer changed one of the accounts.
      if (outcome.status != tiltyard::Outcome::Status::kConflict || !outcome.retryable) {
        throw std::runtime_error(outcome.message);
      }
    }
    throw std::runtime_error("the accounts are too busy");
  }

  /// Checks every version, and returns how many there are.
  std::uint64_t audit() const {
    const std::uint64_t newest = table_.version().number;
    for (std::uint64_t version = 1; version <= newest; ++version) {
      const std::vector<PlacedRow> accounts = scan(table_.snapshot_at(version).value());
      std::int64_t total = 0;
      bool overdrawn = false;
      for (const auto& [address, account] : accounts) {
        total += account.value;
        overdrawn = overdrawn || account.value < 0;
      }
      if (std::ssize(accounts) != kAccounts || total != kAccounts * kOpeningBalance || overdrawn) {
        throw std::runtime_error("the books do not balance at version " + std::to_string(version));
      }
    }
    return newest;
  }

 private:
  std::vector<PlacedRow> scan(const tiltyard::Snapshot& snapshot) const {
    return tiltyard::tools::scan_placed_rows(table_, files_, snapshot).value();
  }

  PlacedRow find(const tiltyard::Snapshot& snapshot, std::int64_t id) const {
    const std::vector<PlacedRow> accounts = scan(snapshot);
    const auto found = std::ranges::find(accounts, id, [](auto& placed) { return placed.row.id; });
    if (found == accounts.end()) throw std::runtime_error("no account " + std::to_string(id));
    return *found;
  }

  /// The account's row may be one that an earlier stage wrote.
  void add(tiltyard::StagingArea& area, std::int64_t id, std::int64_t amount) const {
    const tiltyard::Snapshot view = area.view();
    const auto [address, account] = find(view, id);
    const std::vector<Row> changed = {{.id = id, .value = account.value + amount}};
    const auto staged = area.stage(tiltyard::Transaction::update_rows(
        view.version(), {address}, {files_.write(changed).value()}));
    if (!staged.ok()) throw std::runtime_error(staged.status().ToString());
  }

  void remove_unused_files(const tiltyard::StagingArea& area) const {
    for (const std::string& file : area.unused_files()) std::filesystem::remove(path_ / file);
  }

  std::filesystem::path path_;
  tiltyard::Table table_;
  tiltyard::tools::RowStore files_;
};

/// Returns how many of its transfers went through.
int serve_customers(const Bank& bank, int seed) {
  std::mt19937 random(seed);
  std::uniform_int_distribution<std::int64_t> account(0, kAccounts - 1);
  std::uniform_int_distribution<std::int64_t> amount(1, kOpeningBalance);
  int made = 0;
  for (int i = 0; i < kTransfersEach; ++i) {
    if (bank.transfer(account(random), account(random), amount(random))) ++made;
  }
  return made;
}

void run(const std::filesystem::path& path) {
  tiltyard::Coordinator coordinator = tiltyard::Coordinator::start().value();
  const Bank bank(coordinator, path);
  std::vector<std::future<int>> tellers;
  tellers.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    tellers.push_back(std::async(std::launch::async, serve_customers, std::cref(bank), i));
  }
  int made = 0;
  for (std::future<int>& teller : tellers) made += teller.get();
  const std::uint64_t versions = bank.audit();
  std::cout << made << " transfers made and " << (kThreads * kTransfersEach) - made
            << " declined. The total is " << kAccounts * kOpeningBalance << " at each of "
            << versions << " versions.\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1) {
    run(argv[1]);
    return EXIT_SUCCESS;
  }
  const auto scratch = std::filesystem::temp_directory_path() /
                       ("tiltyard-transfers-" + std::to_string(std::random_device()()));
  run(scratch);
  std::filesystem::remove_all(scratch);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "transfers: " << error.what() << '\n';
  return EXIT_FAILURE;
}
