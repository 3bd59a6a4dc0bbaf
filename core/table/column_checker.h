// Checks that a data file's columns hold the fields that its entry says they do.
//
// Lance reads a column by the number in the entry, and never looks at the names in the file. So an
// entry that was made for another order of columns shows one column's values as another's.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "core/format/data_file.h"
#include "core/table/file_schema.h"

namespace tiltyard::core {

/// By the table's field id, the name that a file has for that field.
using FieldNames = std::map<std::int32_t, std::string>;

struct CheckedColumns {
  /// The fields that the file calls otherwise than the table does. In a new file that is a fault.
  /// In an older one it may show a rename.
  FieldNames other_names;
  /// The table's fields that are nullable only in the file. Only the values could show a fault.
  std::set<std::int32_t> may_hold_nulls;
  /// The columns that may refer to blobs in other files.
  std::vector<std::uint32_t> blob_columns;
};

/// Checks many files, and decodes a schema that they share only once.
class ColumnChecker {
 public:
  /// Refuses a column whose type, nesting or packing is not that of the field that `entry` lists
  /// for it. Fields that `table` lacks are skipped. `table` must outlive the checker unchanged.
  absl::StatusOr<CheckedColumns> check(const pb::DataFile& entry, const Fields& table,
                                       const DataFileFooter& footer);

 private:
  absl::StatusOr<const FileSchema*> schema_of(const DataFileFooter& footer);

  /// By the footer's minor version and its encoded schema.
  std::map<std::pair<std::uint32_t, std::string>, FileSchema> files_;
  std::map<const Fields*, FieldTree> tables_;
};

/// Refuses a file that has `other_names`, which are not empty, for fields of `table`.
absl::Status misnamed_column(const FieldNames& other_names, const FieldTree& table);

/// Whether `schema` has each of these fields under that name.
bool has_names(const FieldNames& names, const FieldTree& schema);
/// Whether one of the file's `other_names` is what `table` calls another field that `entry` lists.
bool has_exchanged_names(const FieldNames& other_names, const pb::DataFile& entry,
                         const FieldTree& table);

}  // namespace tiltyard::core
