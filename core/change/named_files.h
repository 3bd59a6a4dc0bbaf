// The files that parts of a manifest name, for checking and syncing them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/table/table_state.h"

namespace tiltyard::core {

struct NamedFile {
  /// As `data_path` gives it.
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
/// Of a system entry, only a history that lies outside it.
absl::Status add_index_files(const pb::Manifest& manifest, const pb::IndexMetadata& entry,
                             NamedFiles& files);

/// The files of those fragments and index entries of `state` that `other` lacks or has in another
/// state.
absl::StatusOr<NamedFiles> files_beyond(const TableState& state, const TableState& other);

}  // namespace tiltyard::core
