// The table that the benchmarks, the demo and the tests load: two int64 columns, `id` and `value`.
//
// Its staged files come from `core/columns`, where a user's would come from Lance.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/rows.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::tools {

struct Row {
  std::int64_t id = 0;
  std::int64_t value = 0;

  friend auto operator<=>(const Row&, const Row&) = default;
};

/// `count` rows of value 0, with ids from `first`.
std::vector<Row> numbered_rows(std::int64_t first, std::size_t count);

/// `id` is field 0 and `value` field 1.
pb::Schema row_schema();

/// For a row write.
Rows as_rows(std::span<const Row> rows);
Rows as_keys(std::span<const std::int64_t> ids);

/// The bytes of a data file of format 2.0. There must be a row.
std::string encode_rows(std::span<const Row> rows);
/// The rows of a file of any format, whoever wrote it.
absl::StatusOr<std::vector<Row>> decode_rows(std::string_view bytes, const pb::DataFile& entry);

std::string random_data_file_name();
/// The unnumbered fragment made of one file from `encode_rows`.
pb::DataFragment row_fragment(std::string name, std::uint64_t rows, std::uint64_t file_size);

}  // namespace tiltyard::tools
