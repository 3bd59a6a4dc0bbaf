// Writes a data file in format 2.0, 2.1 or 2.2.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "core/columns/batch.h"
#include "core/columns/page.h"
#include "core/format/data_file.h"

namespace tiltyard::core {

/// Refuses values that the format cannot hold, by column and row.
absl::Status check_encodable(const Batch& rows, DataFileVersion version);

struct EncodedFile {
  std::string bytes;
  /// The fragment that it makes, with id 0.
  pb::DataFragment fragment;
};

/// `rows` have the table's fields. There is at least one, and they are in their normal form and
/// have passed `check_encodable`, if only in parts. `name` is under `data/`.
EncodedFile encode_data_file(const Batch& rows, DataFileVersion version, std::string name,
                             Pages pages = Pages::kPlain);

}  // namespace tiltyard::core
