// Real Lance data files with two int64 columns, `id` and `value`.
//
// The demo, the benchmark and the tests need rows that Lance can read. This is not part of the
// library: users write their files with Lance.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "tiltyard/table.pb.h"

namespace tiltyard::tools {

struct Row {
  std::int64_t id = 0;
  std::int64_t value = 0;

  friend auto operator<=>(const Row&, const Row&) = default;
};

/// Lance's file version 2.x, by its second number.
enum class RowFormat : std::uint8_t { k20 = 0, k21 = 1, k22 = 2 };

/// `count` rows of value 0, with ids from `first`.
std::vector<Row> numbered_rows(std::int64_t first, std::size_t count);

/// `id` is field 0 and `value` field 1.
pb::Schema row_schema();

/// The bytes of a data file.
std::string encode_rows(std::span<const Row> rows, RowFormat format = RowFormat::k20);
/// The rows of a file that `encode_rows` made. Any other file is an error.
absl::StatusOr<std::vector<Row>> decode_rows(std::string_view bytes);

/// A name under `data/`, of the form and length of Lance's own, that depends on the arguments
/// alone.
std::string data_file_name(std::uint64_t high, std::uint64_t low);
std::string random_data_file_name();
/// The unnumbered fragment made of one such file.
pb::DataFragment row_fragment(std::string name, std::uint64_t rows, std::uint64_t file_size,
                              RowFormat format = RowFormat::k20);

}  // namespace tiltyard::tools
