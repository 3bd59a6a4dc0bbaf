// Tells a column that was renamed from one that was listed as the wrong field.
//
// Either way a data file calls the column otherwise than the table does, so only the table's
// earlier schemas can decide.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/table/column_checker.h"
#include "core/table/table_state.h"
#include "core/verify/findings.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

struct FileInFragment {
  std::uint64_t fragment = 0;
  pb::DataFile entry;
};

/// For each set of names that differ from the table's, one data file that has them.
using OtherNames = std::map<core::FieldNames, FileInFragment>;

/// Reports each file whose names no earlier version had. If cleanup has taken the versions that
/// could tell, a file that seems to have columns exchanged gets a note.
Task<Nothing> verify_column_names(const Files& files, core::StatePtr state, OtherNames suspects,
                                  core::Findings& findings);

}  // namespace tiltyard::io
