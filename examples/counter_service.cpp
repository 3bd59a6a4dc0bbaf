// Usage: counter_service TABLE
// Sixteen threads keep one row for each user up to date. The first write makes the table.
#include <atomic>
#include <iostream>
#include <string>
#include <syncstream>
#include <thread>
#include <vector>

#include <tiltyard/coordinator.h>

int main(int count, char** arguments) {
  if (count != 2) return 2;
  using tiltyard::Transaction;

  auto coordinator = tiltyard::Coordinator::start().value();
  const auto table = coordinator.open(arguments[1]).value();

  std::atomic<bool> failed = false;
  std::vector<std::jthread> threads(16);
  for (int user = 0; user < std::ssize(threads); ++user) {
    threads[user] = std::jthread([&, name = "user-" + std::to_string(user)] {
      tiltyard::RowsBuilder rows({{"user", "string"}, {"visits", "int64"}});
      for (int visits = 1; visits <= 50; ++visits) {
        rows.add({name, visits});
        const auto outcome = table.commit(Transaction::upsert(rows.finish().value(), {"user"}));
        if (outcome.committed()) continue;
        std::osyncstream(std::cerr) << outcome << '\n';
        failed = true;
      }
    });
  }
  threads.clear();

  const auto gone = tiltyard::RowsBuilder({{"user", "string"}}).add({"user-3"}).finish().value();
  const auto outcome = table.commit(Transaction::delete_keys(gone));
  std::cout << outcome << ", leaving " << table.snapshot().row_count() << " rows\n";
  return failed || outcome.deleted != 1 ? 1 : 0;
}
