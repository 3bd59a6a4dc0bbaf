// The files that parts of a manifest name, for checking and syncing them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/table/table_state.h"

namespace tiltyard::core {

struct NamedFile {
  /// Relative to the table, or else an absolute path or a URI if the file lies under another base.
  std::string path;
  /// 0 when not stated.
  std::uint64_t size = 0;
  /// The folder of an index segment that does not list its files.
  bool is_folder = false;
  /// The rows that its footer must show. 0 when that is not checked.
  std::uint64_t rows = 0;
};

using NamedFiles = std::vector<NamedFile>;

absl::Status add_data_file(const pb::Manifest& manifest, const pb::DataFile& file,
                           NamedFiles& files);
/// Adds the files of an index segment. A system entry has none, unless it is a reuse entry whose
/// history is in a file of its own.
absl::Status add_index_files(const pb::Manifest& manifest, const pb::IndexMetadata& entry,
                             NamedFiles& files);

/// The files of those fragments and index entries of `state` that `other` lacks or has in another
/// state.
absl::StatusOr<NamedFiles> files_beyond(const TableState& state, const TableState& other);

}  // namespace tiltyard::core
