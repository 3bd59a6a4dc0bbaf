// Edits of a manifest's header that can fail. Validation tries each on a copy of the header that
// the transaction read, and applying repeats it on the new version's, so the two cannot disagree.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/status.h>

#include "tiltyard/table.pb.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

using TextMap = google::protobuf::Map<std::string, std::string>;

/// Adds one base under the id that it has.
absl::Status add_base(pb::Manifest& header, const pb::BasePath& base);
/// Adds the new bases. A base with id 0 is given the next free id, in `update` too.
absl::Status add_numbered_bases(pb::Manifest& header, pb::UpdateBases& update);

void edit_map(TextMap& map, const pb::UpdateMap& update);
/// Whether `update` sets or removes `key` by name.
bool mentions_key(const pb::UpdateMap& update, std::string_view key);
/// Edits the fields' metadata, and marks the primary and clustering keys that it declares.
absl::Status edit_field_metadata(pb::Manifest& header, const pb::UpdateConfig& update);

/// Sets all that an Overwrite decides in `header`, and checks its fragments against the result.
/// If `file_version` is empty, it is taken from the Overwrite's first data file.
absl::Status overwrite_header(pb::Manifest& header, const pb::Overwrite& overwrite,
                              std::string file_version);

}  // namespace tiltyard::core
