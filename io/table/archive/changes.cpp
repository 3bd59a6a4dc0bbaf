#include "io/table/archive/changes.h"

#include <limits>
#include <utility>

#include "core/base/status.h"
#include "core/log/change_file.h"
#include "core/log/damage.h"
#include "io/table/archive/set_aside.h"

namespace tiltyard::io {

Task<absl::StatusOr<pb::AppliedChanges>> read_changes(const Files& files,
                                                      const pb::LogRecord& record) {
  if (!record.has_applied_file()) co_return record.applied();
  const std::string& path = record.applied_file();
  CO_RETURN_IF_ERROR(core::check_change_path(path));
  // Protobuf cannot parse a larger message.
  const auto whole = Range::whole(std::numeric_limits<int>::max());
  for (int reads = 1;; ++reads) {
    const auto file = co_await files.read(path, whole);
    if (absl::IsNotFound(file.status()))
      co_return core::with_remedy(core::corrupt("%s is missing", path));
    CO_RETURN_IF_ERROR(file.status());
    auto changes = core::parse_change_file(path, file->bytes);
    if (changes.ok()) co_return changes;
    if (reads == kReadsBeforeDamage) co_return core::with_remedy(changes.status());
  }
}

Task<absl::StatusOr<std::optional<pb::AppliedChanges>>> read_changes_if_kept(
    const Files& files, const pb::LogRecord& record) {
  auto changes = co_await read_changes(files, record);
  if (changes.ok()) co_return std::optional(*std::move(changes));
  if (!absl::IsDataLoss(changes.status())) co_return changes.status();
  CO_ASSIGN_OR_RETURN(const bool set_aside, co_await is_set_aside(files, record.applied_file()));
  if (set_aside) co_return std::nullopt;
  co_return changes.status();
}

}  // namespace tiltyard::io
