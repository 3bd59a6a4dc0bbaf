// Drives one staging area on the table that its argument names. It reads one command a line, and
// answers each with a line. A row is ADDRESS,ID,ROW_ID, where the first is Lance's `_rowaddr`.
//
//   append ID...   update VALUE ROW...   delete ROW...   file TRANSACTION_FILE
//   count   manifest   detach   commit   unused
#include <cstdint>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include "core/base/status.h"
#include "tests/support/file_contents.h"
#include "tiltyard/coordinator.h"
#include "tiltyard/staging.h"
#include "tools/sample_table/row_store.h"

namespace tiltyard::tools {
namespace {

absl::StatusOr<Transaction> read_transaction(const std::string& verb, std::istream& words,
                                             const Snapshot& view, const RowStore& files) {
  if (verb == "file") {
    std::string path;
    std::getline(words >> std::ws, path);
    return Transaction::parse(contents_of(path));
  }
  std::vector<Row> rows;
  Row row;
  if (verb == "append") {
    while (words >> row.id) rows.push_back(row);
    ASSIGN_OR_RETURN(const Fragment fragment, files.write(rows));
    return Transaction::append(view.version(), {fragment});
  }

  if (verb == "update") words >> row.value;
  std::vector<RowAddress> addresses;
  std::vector<std::uint64_t> row_ids;
  std::uint64_t address = 0;
  std::uint64_t row_id = 0;
  for (char comma = 0; words >> address >> comma >> row.id >> comma >> row_id;) {
    addresses.push_back(RowAddress::from_bits(address));
    rows.push_back(row);
    row_ids.push_back(row_id);
  }
  if (verb == "delete") return Transaction::delete_rows(view.version(), addresses);
  ASSIGN_OR_RETURN(Fragment fragment, files.write(rows));
  if (view.stable_row_ids()) keep_row_ids(fragment, row_ids);
  return Transaction::update_rows(view.version(), addresses, {fragment});
}

absl::StatusOr<std::string> obey(const std::string& line, StagingArea& area,
                                 const RowStore& files) {
  std::istringstream words(line);
  std::string verb;
  words >> verb;
  if (verb == "commit") return (std::ostringstream() << area.commit()).str();
  if (verb == "unused") return absl::StrJoin(area.unused_files(), " ");
  if (verb == "count") return std::to_string(area.view().row_count());
  if (verb == "manifest") {
    ASSIGN_OR_RETURN(const std::string manifest, area.view_manifest());
    return absl::Base64Escape(manifest);
  }
  if (verb == "detach") {
    ASSIGN_OR_RETURN(const std::uint64_t version, area.write_detached_view());
    return std::to_string(version);
  }
  ASSIGN_OR_RETURN(Transaction transaction, read_transaction(verb, words, area.view(), files));
  RETURN_IF_ERROR(area.stage(std::move(transaction)).status());
  return "staged";
}

absl::Status serve(const std::string& location) {
  ASSIGN_OR_RETURN(Coordinator coordinator, Coordinator::start());
  ASSIGN_OR_RETURN(const Table table, coordinator.open(location));
  ASSIGN_OR_RETURN(const RowStore files, RowStore::open(location));
  StagingArea area(table);
  for (std::string line; std::getline(std::cin, line);) {
    const absl::StatusOr<std::string> answer = obey(line, area, files);
    std::cout << answer.value_or(answer.status().ToString()) << '\n' << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace tiltyard::tools

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? tiltyard::tools::serve(argv[1]) : absl::InvalidArgumentError("give one table");
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
