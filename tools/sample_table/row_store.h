// Writes and reads a table's row files, wherever the table is.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "io/store/storage.h"
#include "io/store/store.h"
#include "tiltyard/table.pb.h"
#include "tools/sample_table/row_file.h"

namespace tiltyard::tools {

/// Cheap to copy, and safe on any thread. Like Lance it syncs nothing: the commit does that.
class RowStore {
 public:
  using Written = std::function<void(absl::StatusOr<pb::DataFragment>)>;

  /// `settings` are those of `TableOptions::storage`.
  static absl::StatusOr<RowStore> open(std::string_view table,
                                       std::map<std::string, std::string> settings = {});
  /// `store` must be rooted at the table.
  explicit RowStore(std::shared_ptr<io::Store> store) : store_(std::move(store)) {}

  /// Writes a new file under `data/`, and gives its fragment, ready to commit.
  absl::StatusOr<pb::DataFragment> write(std::span<const Row> rows) const;
  /// The same without waiting. `done` runs on any thread, and must not block.
  void write(std::span<const Row> rows, Written done) const;
  /// Writes `rows` under each of `names` in `data/`.
  absl::Status write_copies(std::span<const Row> rows, std::span<const std::string> names) const;

  /// Every row in a fragment's one file, deleted or not.
  absl::StatusOr<std::vector<Row>> read(const pb::DataFragment& fragment) const;

 private:
  std::shared_ptr<io::Storage> storage_;
  std::shared_ptr<io::Store> store_;
};

}  // namespace tiltyard::tools
