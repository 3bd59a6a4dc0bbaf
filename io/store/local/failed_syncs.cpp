#include "io/store/local/failed_syncs.h"

#include <algorithm>
#include <string>

#include <sys/xattr.h>
#include <unistd.h>

#include "core/base/status.h"

namespace tiltyard::io::local {
namespace {

constexpr const char* kFailureAttribute = "user.tiltyard.failed_sync";
constexpr std::size_t kMaxFailuresInMemory = 65'536;

/// The attribute's value: the version of this format, and the file's modification time.
std::string failure_mark(const struct stat& info) {
  return absl::StrFormat("1 %d.%09d", info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
}

bool has_failure_mark(const Descriptor& file, const struct stat& info) {
  std::array<char, 64> value{};
  const ssize_t size = fgetxattr(file.get(), kFailureAttribute, value.data(), value.size());
  return size > 0 && std::string(value.data(), size) == failure_mark(info);
}

bool set_failure_mark(const Descriptor& file, const struct stat& info) {
  const std::string mark = failure_mark(info);
  if (fsetxattr(file.get(), kFailureAttribute, mark.data(), mark.size(), 0) != 0) return false;
  // The mark should outlast a power cut, if the disk will take it.
  return fsync(file.get()) == 0;
}

absl::Status must_be_written_again(const std::string& cause) {
  return core::corrupt("%s; the disk may have lost its bytes, so write the file again", cause);
}

}  // namespace

FailedSyncs& FailedSyncs::of_process() {
  // Never destroyed, since a store's threads may still run while the process exits.
  static auto* const failures = new FailedSyncs(kMaxFailuresInMemory);
  return *failures;
}

absl::Status FailedSyncs::guard(const Descriptor& file, const struct stat& info, const Place& place,
                                absl::FunctionRef<absl::Status()> sync) {
  const std::scoped_lock lock(syncing_.at(info.st_ino % syncing_.size()));
  const absl::Status synced = sync();
  if (!synced.ok()) {
    if (!set_failure_mark(file, info)) keep_in_memory(record_of(info));
    return must_be_written_again(std::string(synced.message()));
  }
  // This comes after the sync, to see the mark of another process that was given the error.
  if (has_failure_mark(file, info) || is_in_memory(record_of(info))) {
    return must_be_written_again(describe(place) + ": an earlier sync failed");
  }
  return absl::OkStatus();
}

auto FailedSyncs::record_of(const struct stat& info) -> Record {
  return {{info.st_mtim.tv_sec, info.st_mtim.tv_nsec}, info.st_dev, info.st_ino};
}

bool FailedSyncs::is_in_memory(const Record& record) {
  const std::scoped_lock lock(mutex_);
  return records_.contains(record) || (dropped_until_ && std::get<Time>(record) <= *dropped_until_);
}

void FailedSyncs::keep_in_memory(const Record& record) {
  const std::scoped_lock lock(mutex_);
  records_.insert(record);
  if (records_.size() <= capacity_) return;
  dropped_until_ = std::max(dropped_until_, std::optional(std::get<Time>(*records_.begin())));
  records_.erase(records_.begin());
}

}  // namespace tiltyard::io::local
