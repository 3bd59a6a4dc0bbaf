#include "io/table/archive/changes.h"

#include <limits>

#include "core/base/status.h"
#include "core/log/change_file.h"

namespace tiltyard::io {

Task<absl::StatusOr<pb::AppliedChanges>> read_changes(const Files& files,
                                                      const pb::LogRecord& record) {
  if (!record.has_applied_file()) co_return record.applied();
  const std::string& path = record.applied_file();
  CO_RETURN_IF_ERROR(core::check_change_path(path));
  // Protobuf cannot parse a larger message.
  const auto whole = Range::whole(std::numeric_limits<int>::max());
  for (int reads = 1;; ++reads) {
    CO_ASSIGN_OR_RETURN(const Contents file, co_await files.read(path, whole));
    auto changes = core::parse_change_file(path, file.bytes);
    if (changes.ok() || reads == kReadsBeforeDamage) co_return changes;
  }
}

}  // namespace tiltyard::io
