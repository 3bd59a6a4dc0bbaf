// The pages of format 2.0, in which every field has a column, and a page is Arrow's buffers.
#pragma once

#include <absl/status/statusor.h>

#include "core/columns/byte_budget.h"
#include "core/columns/column.h"
#include "core/columns/page.h"

namespace tiltyard::core {

/// Adds a column of one page for the field, and one for each field under it. The values are in
/// their normal form, and no struct is null.
void encode_2_0(const ColumnType& type, const Column& column, Pages pages, NewColumns& columns);

/// The field's own part of its values, without children. Safe on any page.
absl::StatusOr<Column> decode_page_2_0(const ColumnType& type, const StoredPage& page,
                                       ByteBudget& budget);

}  // namespace tiltyard::core
