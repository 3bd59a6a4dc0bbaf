// A set of a table's files that may be removed. Versions that stay take theirs out of it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "core/table/table_state.h"

namespace tiltyard::core {

/// Whether a column's values may lie in, or point into, files that no manifest names.
bool has_blob_files(const pb::Manifest& header);

/// Paths are relative to the table. An index's folder is one path, which ends in a slash. The set
/// only ever holds names of the kinds that Lance's own cleanup removes.
class FileSet {
 public:
  /// Adds the files of a version that goes. Those under a base are left out, and so are all data
  /// files if it has blob files. `previous` was added before, or is empty, and saves time.
  void add_files_of(const TableState& version, const TableState& previous);
  /// Adds a path from a listing or a stored list, unless it is of another kind.
  void add(std::string_view path);

  /// Takes out all that the version names, under whichever base. `previous` was spared before, or
  /// is empty.
  void spare_files_of(const TableState& version, const TableState& previous = {});
  void spare_data_files();
  void spare(const std::string& path) { paths_.erase(path); }

  bool empty() const { return paths_.empty(); }
  std::size_t size() const { return paths_.size(); }
  /// In the order that they were added. A file system removes files fastest in the order that they
  /// were made, since their inodes and blocks are then neighbours.
  std::vector<std::string> paths() const;

 private:
  /// Each with its place in that order.
  absl::flat_hash_map<std::string, std::size_t> paths_;
  std::size_t added_ = 0;
};

}  // namespace tiltyard::core
