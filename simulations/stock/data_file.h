// A simulated table's data files: format 2.0, with 32-bit values. A null holds 0.
#pragma once

#include <cstddef>
#include <string_view>

namespace tiltyard::sim {

class DataFileCells {
 public:
  DataFileCells(std::string_view file, std::size_t columns, std::size_t rows);

  bool has_struct() const { return has_struct_; }
  /// Empty for a struct, or if the file is cut short or has other columns or rows.
  std::string_view of_column(std::size_t column) const;

 private:
  std::string_view file_;
  std::size_t columns_;
  std::size_t column_bytes_;
  bool has_struct_ = false;
};

}  // namespace tiltyard::sim
