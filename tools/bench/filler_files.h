// Many one-row data files, made cheaply. Each commit needs its own, because a file that is already
// in the table cannot be committed again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <absl/status/status.h>

#include "tools/bench/workload.h"

namespace tiltyard::tools {

/// Each file holds `kFillerRow`. On local disk most are hard links. Their names are computed from
/// their index, so that millions of them take no memory.
class FillerFiles {
 public:
  static absl::StatusOr<FillerFiles> make(const BenchTable& bench_table, std::size_t count);

  std::size_t size() const { return count_; }
  Fragment fragment(std::size_t index) const;

 private:
  explicit FillerFiles(std::size_t count);

  std::string name(std::size_t index) const;
  absl::Status link(const BenchTable& bench_table) const;
  absl::Status upload(const BenchTable& bench_table) const;

  std::size_t count_;
  std::uint64_t salt_;
  std::uint64_t file_size_;
};

/// Appends `count` fragments of one `kFillerRow` each.
absl::Status pad_table(const BenchTable& bench_table, std::size_t count);

}  // namespace tiltyard::tools
