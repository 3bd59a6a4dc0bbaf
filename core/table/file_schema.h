// The schema in a data file's footer, and which of its fields each column holds.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "core/format/data_file.h"
#include "core/table/schema.h"

namespace tiltyard::core {

class FileSchema {
 public:
  /// Refuses what `check_schema` does. Safe on any footer.
  static absl::StatusOr<FileSchema> of(const DataFileFooter& footer);

  /// As a table would have it: a blob has the children that users write, not those that are
  /// stored. The field ids are the file's own, and need not match those of any table.
  const pb::Schema& schema() const { return *schema_; }
  const FieldTree& fields() const { return fields_; }
  /// The id of the field in each column, as Lance's writers number them.
  const FieldIds& columns() const { return columns_; }

  /// Refuses a footer whose number of columns shows that they were numbered in another way.
  absl::Status check_column_count(const DataFileFooter& footer) const;

 private:
  FileSchema(pb::Schema schema, DataFileVersion version);

  /// On the heap, since `fields_` points into it.
  std::unique_ptr<const pb::Schema> schema_;
  FieldTree fields_;
  FieldIds columns_;
};

}  // namespace tiltyard::core
