// Matches a data file's fields with a table's, and numbers its columns as Lance's readers do.
#pragma once

#include <string_view>

#include <absl/status/statusor.h>

#include "core/format/data_file.h"

namespace tiltyard::core {

/// The fragment, with id 0, that adds the file's rows to a table. Fields are matched by their path
/// of names, and must agree in type. The file may leave out nullable fields, which read as null.
/// It may not call a field nullable that the table does not: only its values could tell whether
/// that is safe. For a new table, pass the fields of its `FileSchema`.
absl::StatusOr<pb::DataFragment> fragment_of(
    const DataFileFooter& footer, std::string_view path_under_data,
    const google::protobuf::RepeatedPtrField<pb::Field>& table_schema);

}  // namespace tiltyard::core
