#include "io/table/blob_files.h"

#include <utility>

#include "core/base/status.h"
#include "core/format/blob_column.h"
#include "core/format/paths.h"

namespace tiltyard::io {
namespace {

Task<absl::StatusOr<std::string>> read_extent(const Files& files, const std::string& path,
                                              absl::StatusOr<core::FileExtent> extent) {
  CO_RETURN_IF_ERROR(extent.status());
  const auto range = Range::from(extent->position, extent->size);
  CO_ASSIGN_OR_RETURN(Contents contents, co_await files.read(path, range));
  if (contents.bytes.size() == extent->size) co_return std::move(contents.bytes);
  co_return absl::UnavailableError("a read was cut short");
}

Task<absl::Status> read_blob_sizes(const Files& files, const std::string& path,
                                   const core::DataFileFooter& footer, std::uint32_t column,
                                   core::BlobSizes& sizes) {
  auto extent = core::column_entry_extent(footer, column);
  CO_ASSIGN_OR_RETURN(const std::string entry, co_await read_extent(files, path, extent));
  extent = core::column_metadata_extent(footer, entry);
  CO_ASSIGN_OR_RETURN(const std::string metadata, co_await read_extent(files, path, extent));
  CO_ASSIGN_OR_RETURN(const auto pages, core::blob_pages(footer, metadata));
  for (const core::BlobPage& page : pages) {
    extent = page.extent;
    CO_ASSIGN_OR_RETURN(const std::string bytes, co_await read_extent(files, path, extent));
    CO_RETURN_IF_ERROR(core::add_blob_sizes(page, bytes, sizes));
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<absl::StatusOr<std::uint64_t>> check_blob_files(const Files& files, std::string path,
                                                     const core::DataFileFooter& footer,
                                                     std::vector<std::uint32_t> columns) {
  core::BlobSizes needed;
  for (const std::uint32_t column : columns) {
    const absl::Status read = co_await read_blob_sizes(files, path, footer, column, needed);
    CO_RETURN_IF_ERROR(core::about(path, read));
  }
  if (needed.empty()) co_return 0;

  std::vector<std::string> paths;
  paths.reserve(needed.size());
  for (const auto& [id, least] : needed) paths.push_back(core::blob_path(path, id));
  const auto sizes = co_await files.measure(std::move(paths));
  auto size = sizes.begin();
  for (const auto& [id, least] : needed) {
    CO_ASSIGN_OR_RETURN(const std::uint64_t actual, *size++);
    if (actual >= least) continue;
    co_return core::corrupt("%s has %d bytes, but its blobs need %d", core::blob_path(path, id),
                            actual, least);
  }
  co_return needed.size();
}

}  // namespace tiltyard::io
