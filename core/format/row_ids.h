// Stable row ids and row stamps, as fragments store them.
#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/format/row_sequence.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// These read all five of Lance's encodings, and are safe on any input. A sequence has at most
/// kMaxFragmentRows rows, of which at most kMaxListedRows are listed one by one.
absl::StatusOr<RowIds> parse_row_ids(std::string_view bytes);
absl::StatusOr<RowVersions> parse_row_versions(std::string_view bytes);

/// Equal sequences give equal bytes.
std::string serialize(const RowIds& ids);
std::string serialize(const RowVersions& versions);

/// Exactly one id for each physical row, or an error that names the fragment.
absl::StatusOr<RowIds> row_ids_of(const pb::DataFragment& fragment);
/// Exactly one stamp for each physical row, or an error that names the fragment. A fragment without
/// stamps has version 1 throughout, as it does for Lance's readers.
absl::StatusOr<RowVersions> created_at_of(const pb::DataFragment& fragment);
absl::StatusOr<RowVersions> last_updated_at_of(const pb::DataFragment& fragment);

}  // namespace tiltyard::core
