// Reads one top-level leaf column of a data file, a page at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/columns/file_reader.h"
#include "io/async/files.h"
#include "io/async/task.h"

namespace tiltyard::io {

/// Runs a computation, perhaps on another thread. `work` is about the bytes that it handles.
using Compute = std::function<Task<Nothing>(std::uint64_t work, std::function<void()>)>;

/// Errors name the file. It must not be moved while one of its tasks is under way.
class ColumnReader {
 public:
  struct Source {
    std::string path;
    /// The whole file, if it is at hand. Nothing is then read from the store.
    std::shared_ptr<const std::string> contents;
    std::uint32_t column = 0;
    core::ColumnType type;
    /// How many values it must have.
    std::uint64_t length = 0;
  };

  ColumnReader(const Files& files, Source source) : files_(&files), source_(std::move(source)) {}

  /// Also reads the first page if that is small, so that many files can be fetched together.
  Task<absl::Status> open();
  /// There must be one more, and it is not empty.
  Task<absl::StatusOr<core::Column>> next_page(const Compute& compute);

  const core::ColumnType& type() const { return source_.type; }

 private:
  Task<absl::Status> read_metadata();
  Task<absl::StatusOr<Contents>> read_whole_range(Range range) const;
  Task<absl::StatusOr<std::string>> read_extent(core::FileExtent extent) const;
  Task<absl::StatusOr<std::vector<std::string>>> read_buffers(const core::PageEntry& page) const;

  const Files* files_;
  Source source_;
  /// The end of the file, which for a small one is all of it.
  std::shared_ptr<const std::string> tail_;
  core::DataFileFooter footer_;
  std::vector<core::PageEntry> pages_;
  std::size_t next_page_ = 0;
  std::optional<std::vector<std::string>> fetched_;
};

}  // namespace tiltyard::io
