// Usage: quick_start TABLE data/NAME.lance...
// Appends files that Lance wrote, each from a thread of its own, and then deletes a row.
#include <iostream>
#include <syncstream>
#include <thread>
#include <vector>

#include <tiltyard/coordinator.h>

int main(int count, char** arguments) {
  if (count < 2) return 2;
  using tiltyard::Transaction;

  auto coordinator = tiltyard::Coordinator::start().value();
  const auto table = coordinator.open(arguments[1]).value();

  std::vector<std::jthread> writers(count - 2);
  for (int i = 2; i < count; ++i) {
    writers[i - 2] = std::jthread([table, path = arguments[i]] {
      const auto fragment = table.describe(path).value();  // Reads the file's footer.
      const auto outcome = table.commit(Transaction::append(table.version(), {fragment}));
      std::osyncstream(std::cout) << outcome << '\n';
    });
  }
  writers.clear();

  const tiltyard::RowAddress row{.fragment = 0, .offset = 3};
  auto pending = table.commit_async(Transaction::delete_rows(table.version(), {row}));
  const auto deleted = pending.get();
  if (!deleted.committed()) std::cerr << deleted << '\n';
  return deleted.committed() ? 0 : 1;
}
