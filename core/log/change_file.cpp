#include "core/log/change_file.h"

#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/format/paths.h"
#include "core/log/wire.h"

namespace tiltyard::core {
namespace {

constexpr const char* kChangesFolder = "_tiltyard/changes/";

std::string change_file_ending(std::string_view bytes) {
  return absl::StrFormat("-%08x.change", crc32c(bytes));
}

}  // namespace

NewFile encode_change_file(std::uint64_t offset, std::string_view group,
                           const pb::AppliedChanges& changes) {
  std::string bytes = encode(changes);
  return {absl::StrFormat("%s%d-%s%s", kChangesFolder, offset, group, change_file_ending(bytes)),
          std::move(bytes)};
}

absl::Status check_change_path(std::string_view path) {
  if (path.starts_with(kChangesFolder) && check_relative_path(path).ok()) return absl::OkStatus();
  return corrupt("a log record names a file outside %s", kChangesFolder);
}

absl::StatusOr<pb::AppliedChanges> parse_change_file(std::string_view path,
                                                     std::string_view bytes) {
  pb::AppliedChanges changes;
  if (path.ends_with(change_file_ending(bytes)) && decode(bytes, changes)) return changes;
  return corrupt("%s is damaged", path);
}

}  // namespace tiltyard::core
