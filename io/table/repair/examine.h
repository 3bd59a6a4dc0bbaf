// Reads files that may be damaged, and collects those that are.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"
#include "io/async/files.h"
#include "io/async/task.h"
#include "tiltyard/repair.h"

namespace tiltyard::io {

/// Bounds each file that is read, and all the damaged ones together.
inline constexpr std::uint64_t kMaxExaminedBytes = std::numeric_limits<std::uint32_t>::max();

/// A file, and what is wrong with it.
struct Examined {
  std::string bytes;
  absl::Status fault;
};

/// Damage is DataLoss. Any other error ends the examination.
using FileCheck = std::function<absl::Status(std::string_view bytes)>;

/// A fault is believed only if the file reads the same several times in a row, since bytes can be
/// spoilt on their way.
Task<absl::StatusOr<Examined>> examine(const Files& files, std::string path, FileCheck check);

/// An old version that gives such an error is as good as one that cleanup has removed.
bool is_beyond_reading(const absl::Status& status);

/// The calls that take a file's bytes fail once too many are held.
class DamagedFiles {
 public:
  void report(const std::string& path, const absl::Status& fault);
  /// Reports the file, and has it removed.
  absl::Status condemn(const std::string& path, Examined file);
  /// For a file that only goes with a damaged one.
  absl::Status remove_too(const std::string& path, std::string bytes);
  /// For a manifest, which Lance still reads.
  absl::Status copy_only(const std::string& path, std::string bytes);

  std::vector<Repair::Damage> reported;
  /// As they were read. Both kinds are copied aside.
  std::vector<core::NewFile> to_remove;
  std::vector<core::NewFile> to_copy;
  /// Sound files for some of the paths in `to_remove`.
  std::vector<core::NewFile> replacements;

 private:
  absl::Status hold(std::vector<core::NewFile>& list, const std::string& path, std::string bytes);

  std::uint64_t held_bytes_ = 0;
};

}  // namespace tiltyard::io
