// What the manifests of old Lance releases leave out or get wrong, and what Lance makes of that.
#pragma once

#include <cstdint>
#include <optional>

#include "core/table/table_state.h"

namespace tiltyard::core {

/// Lance before 0.16 recorded no `data_format`. This sets it for a table that is of 2.0 by its
/// files, or by its flags if it has none, as Lance does when it reads the manifest.
void infer_data_format(TableState& state);

// Old manifests lack these counts or have wrong ones, and Lance then reads the files instead. Each
// function gives nothing in that case. `header` is that of the fragment's version.

std::optional<std::uint64_t> physical_rows_of(const pb::DataFragment& fragment,
                                              const pb::Manifest& header);
std::optional<std::uint64_t> deleted_rows_of(const pb::DataFragment& fragment);
std::optional<std::uint64_t> live_rows_of(const pb::DataFragment& fragment,
                                          const pb::Manifest& header);
std::optional<std::uint64_t> live_rows_of(const TableState& state);

/// False if the writer was a Lance before 0.8.15, whose indices could claim fragments that they do
/// not hold. Lance's next commit recomputes such bitmaps from the index files.
bool has_reliable_bitmaps(const pb::Manifest& header);

}  // namespace tiltyard::core
