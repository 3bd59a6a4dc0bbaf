// The footer of a data file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// The file format, numbered as a manifest numbers it.
struct DataFileVersion {
  std::uint32_t major = 0;
  std::uint32_t minor = 0;

  /// Written as a manifest's `data_format` writes it: "2.0".
  std::string text() const;
  friend bool operator==(const DataFileVersion&, const DataFileVersion&) = default;
};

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

}  // namespace tiltyard::core
