// Reads what a key index lacks.
#pragma once

#include <absl/status/status.h>

#include "core/key_index/key_index.h"
#include "core/manifest/candidate.h"
#include "io/table/column_reader.h"

namespace tiltyard::io {

/// Brings `index` up to the version that it is aimed at, and has it to itself meanwhile. The files
/// of `last_built` are taken from memory, since they may not have been written yet.
Task<absl::Status> load_keys(const Files& files, core::KeyIndex& index,
                             core::CandidatePtr last_built, Compute compute);

}  // namespace tiltyard::io
