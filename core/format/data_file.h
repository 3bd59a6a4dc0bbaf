// The footer of a data file, and the way from it to a column's metadata.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// The file format, numbered as a manifest numbers it.
struct DataFileVersion {
  /// From "2.0", "2.1" or "2.2".
  static DataFileVersion of_text(std::string_view text);

  std::uint32_t major = 0;
  std::uint32_t minor = 0;

  /// Written as a manifest's `data_format` writes it: "2.0".
  std::string text() const;
  friend bool operator==(const DataFileVersion&, const DataFileVersion&) = default;
};

/// Of a table that is made from rows or from a schema alone. Every Lance from 0.38 on reads it, and
/// unlike 2.0 it can hold a null struct.
inline constexpr const char* kRowsFileVersion = "2.1";
inline constexpr std::string_view kPageLayoutType = "/lance.encodings21.PageLayout";

/// The version that a manifest's entry states.
DataFileVersion version_of(const pb::DataFile& file);

struct DataFileFooter {
  /// A `pb::Schema`. It is left encoded, since a table's files nearly all have the same one.
  std::string schema;
  std::uint64_t rows = 0;
  DataFileVersion version;
  std::uint32_t columns = 0;
  /// The position of the table that says where each column's metadata lies.
  std::uint64_t column_table = 0;
  std::uint64_t file_size = 0;
};

/// How many of a file's last bytes to read first. Only very wide or very long files need more.
inline constexpr std::uint64_t kDataFileTailGuess = std::uint64_t{16} * 1024;

/// How many of the file's last bytes `parse_data_file_footer` needs, judging by `tail`, its last
/// few. If that is more than `tail` has, read them and ask again. Lance's files need one such
/// round at most after `kDataFileTailGuess`, and no file more than two. Safe on any input.
absl::StatusOr<std::uint64_t> data_file_tail_needed(std::string_view tail, std::uint64_t file_size);

/// Reads formats 2.0 to 2.2, and calls any other unsupported. Safe on any input.
absl::StatusOr<DataFileFooter> parse_data_file_footer(std::string_view tail,
                                                      std::uint64_t file_size);

/// Some bytes of a data file.
struct FileExtent {
  std::uint64_t position = 0;
  std::uint64_t size = 0;
};

// These three are safe on any input. The extent that they give lies within the file, and has at
// most kMaxDataFileTailBytes.

absl::StatusOr<FileExtent> extent_within(const DataFileFooter& footer, FileExtent extent);
/// Where the column's entry in the table of columns lies.
absl::StatusOr<FileExtent> column_entry_extent(const DataFileFooter& footer, std::uint32_t column);
/// `entry` is the bytes there.
absl::StatusOr<FileExtent> column_metadata_extent(const DataFileFooter& footer,
                                                  std::string_view entry);

/// Ends a file that has its pages and its `schema` so far. `columns` has each one's metadata.
void append_data_file_footer(std::string& file, FileExtent schema,
                             const std::vector<std::string>& columns, DataFileVersion version);

}  // namespace tiltyard::core
