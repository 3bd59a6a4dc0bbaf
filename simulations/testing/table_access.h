// What a harness does to a table behind its coordinators' backs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/columns/file_writer.h"
#include "io/store/store.h"
#include "tiltyard/testing.h"

namespace tiltyard::sim {

/// See `Simulation::rows`. Unimplemented for what tiltyard cannot decode, such as an overlay.
absl::StatusOr<std::vector<testing::Row>> read_rows(std::shared_ptr<io::Store> store,
                                                    std::optional<std::uint64_t> version);

/// A data file of `rows`, under the columns and in the file version of the table's newest version.
/// If there is no table, they are those of `rows.schema()` and 2.1.
absl::StatusOr<core::EncodedFile> encode_for_table(std::shared_ptr<io::Store> store,
                                                   const Rows& rows, std::string name);

}  // namespace tiltyard::sim
