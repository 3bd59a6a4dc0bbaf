// Many one-row data files, made cheaply: a file that is live cannot be committed again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <absl/status/status.h>

#include "tools/workloads/workload.h"

namespace tiltyard::tools {

/// Each holds `kFillerRow`. On local disk most are hard links. Names are computed, not kept.
class FillerFiles {
 public:
  static absl::StatusOr<FillerFiles> make(const Subject& subject, std::size_t count);

  std::size_t size() const { return count_; }
  Fragment fragment(std::size_t index) const;

 private:
  explicit FillerFiles(std::size_t count);

  std::string name(std::size_t index) const;
  absl::Status link(const Subject& subject) const;
  absl::Status upload(const Subject& subject) const;

  std::size_t count_;
  std::uint64_t salt_;
  std::uint64_t file_size_;
};

/// Appends `count` fragments of one `kFillerRow` each.
absl::Status pad_table(const Subject& subject, std::size_t count);

}  // namespace tiltyard::tools
