#include "io/table/repair/examine.h"

#include <utility>

#include "core/base/status.h"

namespace tiltyard::io {

Task<absl::StatusOr<Examined>> examine(const Files& files, std::string path, FileCheck check) {
  Examined last;
  for (int reads = 0, alike = 0; reads < 3 * kReadsBeforeDamage; ++reads) {
    CO_ASSIGN_OR_RETURN(Contents file, co_await files.read(path, Range::whole(kMaxExaminedBytes)));
    if (reads == 0 || file.bytes != last.bytes) {
      last.fault = check(file.bytes);
      last.bytes = std::move(file.bytes);
      alike = 0;
    }
    if (!last.fault.ok() && !absl::IsDataLoss(last.fault)) co_return core::about(path, last.fault);
    if (last.fault.ok() || ++alike == kReadsBeforeDamage) co_return last;
  }
  co_return absl::UnavailableError(path + ": it reads differently each time");
}

bool is_beyond_reading(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsDataLoss(status) || absl::IsUnimplemented(status) ||
         absl::IsOutOfRange(status);
}

void DamagedFiles::report(const std::string& path, const absl::Status& fault) {
  reported.push_back({path, std::string(fault.message())});
}

absl::Status DamagedFiles::condemn(const std::string& path, Examined file) {
  report(path, file.fault);
  return hold(to_remove, path, std::move(file.bytes));
}

absl::Status DamagedFiles::remove_too(const std::string& path, std::string bytes) {
  return hold(to_remove, path, std::move(bytes));
}

absl::Status DamagedFiles::copy_only(const std::string& path, std::string bytes) {
  return hold(to_copy, path, std::move(bytes));
}

absl::Status DamagedFiles::hold(std::vector<core::NewFile>& list, const std::string& path,
                                std::string bytes) {
  held_bytes_ += bytes.size();
  list.push_back({path, std::move(bytes)});
  if (held_bytes_ <= kMaxExaminedBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      "over 4 GiB of files are damaged: restore them from a backup");
}

}  // namespace tiltyard::io
