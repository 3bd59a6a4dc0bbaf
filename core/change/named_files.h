// The files that parts of a manifest name, for checking and syncing them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/table/schema.h"
#include "core/table/table_state.h"

namespace tiltyard::core {

/// What the footer of a new data file must agree with. It points into the change that brings it.
struct ExpectedFooter {
  const pb::DataFile* entry = nullptr;
  const Fields* schema = nullptr;
  /// 0 when not known.
  std::uint64_t rows = 0;
};

struct NamedFile {
  enum class Kind : std::uint8_t {
    kFile,
    /// The folder of an index segment that does not list its files.
    kIndexFolder,
    /// The `blob_folder` of a data file, which need not exist.
    kBlobFolder,
  };

  /// Relative to the table, or else an absolute path or a URI if the file lies under another base.
  std::string path;
  /// 0 when not stated.
  std::uint64_t size = 0;
  Kind kind = Kind::kFile;
  std::optional<ExpectedFooter> footer;
};

using NamedFiles = std::vector<NamedFile>;

/// Adds the folder of a data file's blobs, if it holds a blob column of `schema`.
void add_blob_folder(const pb::DataFile& file, std::string_view path, const Fields& schema,
                     NamedFiles& files);
/// Adds the files of an index segment. A system entry has none, unless it is a reuse entry whose
/// history is in a file of its own.
absl::Status add_index_files(const pb::Manifest& manifest, const pb::IndexMetadata& entry,
                             NamedFiles& files);

/// Refuses an entry with a file that Lance would not find under its name. See `check_file_name`.
absl::Status check_index_file_names(const pb::Manifest& manifest, const pb::IndexMetadata& entry);

/// The files of those fragments and index entries of `state` that `other` lacks or has in another
/// state.
absl::StatusOr<NamedFiles> files_beyond(const TableState& state, const TableState& other);

}  // namespace tiltyard::core
