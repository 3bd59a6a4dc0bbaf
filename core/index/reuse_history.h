// How a reuse entry stores its history: in its details, or in a file once that grows large.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"
#include "core/format/bitmap.h"
#include "tiltyard/system_index.pb.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

inline constexpr std::size_t kMaxInlineHistoryBytes = std::size_t{200} * 1024;

/// The file that holds the history of `entry`, a reuse entry of the table that `manifest`
/// describes. Nothing if it is inline, or if the entry is damaged, which reading it reports.
std::optional<std::string> external_history_path(const pb::Manifest& manifest,
                                                 const pb::IndexMetadata& entry);

/// `external_bytes` is the whole of the file that `external_history_path` names, if it names one.
/// Safe on any input. The records are not checked: see `Ledger`.
absl::StatusOr<pb::ReuseHistory> read_history(const pb::IndexMetadata& entry,
                                              std::optional<std::string_view> external_bytes);

/// The contents of a file by its path. Nothing if it is not at hand.
using FileLookup = std::function<std::optional<std::string_view>(const std::string& path)>;

/// Calls `read_history`, with the external file taken from `files`, which may be an empty function.
/// A null entry has an empty history.
absl::StatusOr<pb::ReuseHistory> load_history(const pb::Manifest& manifest,
                                              const pb::IndexMetadata* entry,
                                              const FileLookup& files);

/// Sets the details of `entry`, which has its uuid. Returns the file that they name, if any.
std::optional<NewFile> write_history(const pb::ReuseHistory& history, pb::IndexMetadata& entry);

/// A legacy group means the same as an ordered transition.
pb::ReuseTransition as_transition(const pb::ReuseGroup& group);
/// The legacy groups, oldest first, and then the tagged transitions.
std::vector<pb::ReuseTransition> transitions_of(const pb::ReuseHistory& history);

/// The stored form of a set of row addresses. Parsing is safe on any input.
absl::StatusOr<RowsByFragment> parse_survivors(std::string_view bytes);
std::string encode_survivors(const RowsByFragment& survivors);

}  // namespace tiltyard::core
