// The reuse history as proof that a Rewrite kept its rows in order.
#pragma once

#include <optional>
#include <string_view>

#include <absl/status/statusor.h>

#include "core/format/bitmap.h"
#include "core/index/reuse_history.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

/// The rows that fill the group's new fragments in order, if `reuse_entry` holds an ordered record
/// of exactly that group. Nothing if it holds none, or says that the rows were partitioned.
/// `external_bytes` is the file that `external_history_path` names, if it names one.
absl::StatusOr<std::optional<RowsByFragment>> recorded_survivors(
    const pb::IndexMetadata& reuse_entry, const pb::RewriteGroup& group,
    std::optional<std::string_view> external_bytes);

}  // namespace tiltyard::core
