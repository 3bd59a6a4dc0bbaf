// Arrow's types, as the format strings of its C Data Interface name them.
#pragma once

#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/columns/column_type.h"

namespace tiltyard::core {

/// Stands for a dictionary, which has no format string of its own.
inline constexpr std::string_view kDictionaryFormat = "dictionary";
/// The most fields that one schema may have, at all depths together.
inline constexpr std::size_t kMaxArrowFields = 65'536;

/// `field` has the name, nullability and metadata, and is given Lance's name for the type. Errors
/// name the column.
absl::StatusOr<ColumnType> type_from_arrow(std::string_view format, pb::Field field,
                                           std::vector<ColumnType> children);

}  // namespace tiltyard::core
