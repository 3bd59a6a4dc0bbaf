#include "tools/sample_table/scan.h"

#include <algorithm>
#include <cstdint>
#include <future>

#include "core/base/status.h"

namespace tiltyard::tools {
namespace {

/// Enough to hide an object store's latency.
constexpr std::size_t kScanThreads = 16;

absl::StatusOr<std::vector<PlacedRow>> scan_fragment(const Table& table, const RowStore& store,
                                                     const Snapshot& snapshot,
                                                     const Fragment& fragment) {
  const auto id = static_cast<std::uint32_t>(fragment.id());
  ASSIGN_OR_RETURN(const std::vector<Row> rows, store.read(fragment));
  if (rows.size() != fragment.physical_rows()) {
    return core::corrupt("fragment %d claims %d rows, but its file has %d", id,
                         fragment.physical_rows(), rows.size());
  }
  std::vector<std::uint32_t> deleted;
  if (fragment.has_deletion_file()) {
    ASSIGN_OR_RETURN(deleted, table.deleted_rows(snapshot, id));
  }
  std::vector<PlacedRow> live;
  for (std::uint32_t offset = 0; offset < rows.size(); ++offset) {
    if (!std::ranges::binary_search(deleted, offset)) live.push_back({{id, offset}, rows[offset]});
  }
  return live;
}

}  // namespace

absl::StatusOr<std::vector<PlacedRow>> scan_placed_rows(const Table& table, const RowStore& store,
                                                        const Snapshot& snapshot) {
  const std::vector<Fragment> fragments = snapshot.fragments();
  std::vector<absl::StatusOr<std::vector<PlacedRow>>> parts(fragments.size());
  std::vector<std::future<void>> readers;
  for (std::size_t first = 0; first < std::min(kScanThreads, fragments.size()); ++first) {
    readers.push_back(std::async(std::launch::async, [&, first] {
      for (std::size_t i = first; i < fragments.size(); i += kScanThreads) {
        parts[i] = scan_fragment(table, store, snapshot, fragments[i]);
      }
    }));
  }
  for (std::future<void>& reader : readers) reader.get();

  std::vector<PlacedRow> rows;
  for (const auto& part : parts) {
    RETURN_IF_ERROR(part.status());
    rows.insert(rows.end(), part->begin(), part->end());
  }
  return rows;
}

absl::StatusOr<std::vector<Row>> scan_rows(const Table& table, const RowStore& store,
                                           const Snapshot& snapshot) {
  ASSIGN_OR_RETURN(const auto placed, scan_placed_rows(table, store, snapshot));
  std::vector<Row> rows(placed.size());
  std::ranges::transform(placed, rows.begin(), &PlacedRow::row);
  std::ranges::sort(rows);
  return rows;
}

}  // namespace tiltyard::tools
