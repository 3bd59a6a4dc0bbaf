#include "tools/sample_table/row_store.h"

#include <future>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::tools {
namespace {

constexpr std::size_t kRowStoreThreads = 2;
constexpr std::uint64_t kMaxRowFileBytes = 1024 * core::kMiB;

/// Gives `start` a callback, and waits for what that is called with.
template <class Result, class Start>
Result await_callback(const Start& start) {
  auto promise = std::make_shared<std::promise<Result>>();
  std::future<Result> result = promise->get_future();
  start([promise](Result value) { promise->set_value(std::move(value)); });
  return result.get();
}

}  // namespace

absl::StatusOr<RowStore> RowStore::open(std::string_view table,
                                        std::map<std::string, std::string> settings) {
  auto storage = std::make_shared<io::Storage>(kRowStoreThreads);
  ASSIGN_OR_RETURN(auto store,
                   storage->open(table, {.settings = std::move(settings), .sync = false}));
  RowStore rows(std::move(store));
  rows.storage_ = std::move(storage);
  return rows;
}

absl::StatusOr<pb::DataFragment> RowStore::write(std::span<const Row> rows) const {
  return await_callback<absl::StatusOr<pb::DataFragment>>(
      [&](Written done) { write(rows, std::move(done)); });
}

void RowStore::write(std::span<const Row> rows, Written done) const {
  const std::string name = random_data_file_name();
  std::string bytes = encode_rows(rows);
  pb::DataFragment fragment = row_fragment(name, rows.size(), bytes.size());
  store_->write(
      {{"data/" + name, io::one_piece(std::move(bytes))}},
      [fragment = std::move(fragment), done = std::move(done)](const absl::Status& status) mutable {
        status.ok() ? done(std::move(fragment)) : done(status);
      });
}

absl::Status RowStore::write_copies(std::span<const Row> rows,
                                    std::span<const std::string> names) const {
  const io::Pieces contents = io::one_piece(encode_rows(rows));
  std::vector<io::File> files;
  for (const std::string& name : names) files.push_back({"data/" + name, contents});
  return await_callback<absl::Status>(
      [&](auto done) { store_->write(std::move(files), std::move(done)); });
}

absl::StatusOr<std::vector<Row>> RowStore::read(const pb::DataFragment& fragment) const {
  if (fragment.files_size() != 1) {
    return core::invalid("fragment %d is not one file of rows", fragment.id());
  }
  const std::string path = "data/" + fragment.files(0).path();
  ASSIGN_OR_RETURN(const io::Contents contents,
                   await_callback<absl::StatusOr<io::Contents>>([&](auto done) {
                     store_->read(path, io::Range::whole(kMaxRowFileBytes), std::move(done));
                   }));
  absl::StatusOr<std::vector<Row>> rows = decode_rows(contents.bytes, fragment.files(0));
  if (!rows.ok()) return core::about(path, rows.status());
  return rows;
}

}  // namespace tiltyard::tools
