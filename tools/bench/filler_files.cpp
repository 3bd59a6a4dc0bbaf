#include "tools/bench/filler_files.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/format/paths.h"
#include "io/clock.h"
#include "tools/bench/disk.h"

namespace tiltyard::tools {
namespace {

/// ext4 allows 65,000 hard links to one file.
constexpr std::size_t kLinksPerFile = 60'000;
constexpr std::size_t kUploadsAtOnce = 256;
constexpr std::size_t kPaddingPerCommit = 100'000;

}  // namespace

FillerFiles::FillerFiles(std::size_t count)
    : count_(count),
      salt_(io::system_entropy().next()),
      file_size_(encode_rows({&kFillerRow, 1}).size()) {}

absl::StatusOr<FillerFiles> FillerFiles::make(const BenchTable& bench_table, std::size_t count) {
  FillerFiles files(count);
  RETURN_IF_ERROR(is_local(bench_table.location) ? files.link(bench_table)
                                                 : files.upload(bench_table));
  return files;
}

Fragment FillerFiles::fragment(std::size_t index) const {
  return row_fragment(name(index), 1, file_size_);
}

std::string FillerFiles::name(std::size_t index) const {
  // An odd multiplier scatters the names, as random ones are, and repeats none.
  return core::data_file_name((salt_ + index) * 0x9E37'79B9'7F4A'7C15, salt_);
}

absl::Status FillerFiles::link(const BenchTable& bench_table) const {
  const std::string folder = bench_table.location + "/data/";
  std::string original;
  for (std::size_t index = 0; index < count_; ++index) {
    const std::string file = name(index);
    if (index % kLinksPerFile != 0) {
      std::error_code error;
      std::filesystem::create_hard_link(original, folder + file, error);
      if (!error) continue;
    }
    // Start a new original. This also handles a file system that allows fewer links.
    RETURN_IF_ERROR(bench_table.files.write_copies({&kFillerRow, 1}, {&file, 1}));
    original = folder + file;
  }
  return absl::OkStatus();
}

absl::Status FillerFiles::upload(const BenchTable& bench_table) const {
  for (std::size_t index = 0; index < count_;) {
    std::vector<std::string> names;
    while (index < count_ && names.size() < kUploadsAtOnce) names.push_back(name(index++));
    RETURN_IF_ERROR(bench_table.files.write_copies({&kFillerRow, 1}, names));
  }
  return absl::OkStatus();
}

absl::Status pad_table(const BenchTable& bench_table, std::size_t count) {
  ASSIGN_OR_RETURN(const FillerFiles files, FillerFiles::make(bench_table, count));
  for (std::size_t index = 0; index < count;) {
    std::vector<Fragment> fragments(std::min(kPaddingPerCommit, count - index));
    for (Fragment& fragment : fragments) fragment = files.fragment(index++);
    RETURN_IF_ERROR(bench_table.add(std::move(fragments)).status());
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::tools
