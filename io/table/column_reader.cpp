#include "io/table/column_reader.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "io/table/footer.h"

namespace tiltyard::io {
namespace {

constexpr std::uint64_t kColumnTailBytes = std::uint64_t{64} * 1024;
constexpr std::uint64_t kMaxPrefetchedPageBytes = core::kMiB;
/// No layout has more.
constexpr std::size_t kMaxPageBuffers = 4;

std::uint64_t stored_size(const core::PageEntry& page) {
  std::uint64_t size = 0;
  for (const core::FileExtent buffer : page.buffers) size += buffer.size;
  return size;
}

absl::Status check_pages(const std::vector<core::PageEntry>& pages, std::uint64_t length) {
  std::uint64_t found = 0;
  for (const core::PageEntry& page : pages) {
    if (page.buffers.size() > kMaxPageBuffers || stored_size(page) > core::kMaxPageBytes)
      return core::unsupported("a page of over %d buffers or %d bytes", kMaxPageBuffers,
                               core::kMaxPageBytes);
    found += page.length;
  }
  if (found == length) return absl::OkStatus();
  return core::corrupt("a column has %d values, where the manifest calls for %d", found, length);
}

}  // namespace

Task<absl::Status> ColumnReader::open() {
  CO_RETURN_IF_ERROR(co_await read_metadata());
  if (!pages_.empty() && stored_size(pages_.front()) <= kMaxPrefetchedPageBytes) {
    CO_ASSIGN_OR_RETURN(fetched_, co_await read_buffers(pages_.front()));
  }
  co_return absl::OkStatus();
}

Task<absl::StatusOr<core::Column>> ColumnReader::next_page(const Compute& compute) {
  const core::PageEntry& page = pages_.at(next_page_++);
  if (!fetched_) {
    CO_ASSIGN_OR_RETURN(fetched_, co_await read_buffers(page));
  }
  absl::StatusOr<core::Column> values;
  const auto decode = [&] {
    core::ByteBudget budget(core::kMaxPageBytes);
    values = core::decode_leaf_page(source_.type, footer_.version, page,
                                    {fetched_->begin(), fetched_->end()}, budget);
  };
  co_await compute(stored_size(page) + page.length, std::ref(decode));
  fetched_.reset();
  CO_RETURN_IF_ERROR(core::about(source_.path, values.status()));
  co_return values;
}

Task<absl::Status> ColumnReader::read_metadata() {
  const auto named = [this](auto result) {
    if (!result.ok()) result = core::about(source_.path, result.status());
    return result;
  };
  tail_ = source_.contents;
  if (tail_) {
    CO_ASSIGN_OR_RETURN(footer_, named(core::parse_data_file_footer(*tail_, tail_->size())));
  } else {
    CO_ASSIGN_OR_RETURN(Contents tail, co_await read_whole_range(Range::last(kColumnTailBytes)));
    CO_ASSIGN_OR_RETURN(footer_, co_await read_footer(*files_, source_.path, tail));
    if (footer_.file_size != tail.file_size)
      co_return absl::UnavailableError(source_.path + " changed while it was being read");
    tail_ = std::make_shared<const std::string>(std::move(tail.bytes));
  }
  CO_ASSIGN_OR_RETURN(core::FileExtent extent,
                      named(core::column_entry_extent(footer_, source_.column)));
  CO_ASSIGN_OR_RETURN(std::string bytes, co_await read_extent(extent));
  CO_ASSIGN_OR_RETURN(extent, named(core::column_metadata_extent(footer_, bytes)));
  CO_ASSIGN_OR_RETURN(bytes, co_await read_extent(extent));
  CO_ASSIGN_OR_RETURN(pages_, named(core::list_pages(footer_, bytes)));
  co_return core::about(source_.path, check_pages(pages_, source_.length));
}

/// Pages have no checksums, so a read that is cut short must be caught by its size.
Task<absl::StatusOr<Contents>> ColumnReader::read_whole_range(Range range) const {
  for (int attempt = 0; attempt < kReadsBeforeDamage; ++attempt) {
    CO_ASSIGN_OR_RETURN(Contents read, co_await files_->read(source_.path, range));
    if (read.bytes.size() == std::min(range.length, read.file_size)) co_return read;
  }
  co_return absl::UnavailableError(source_.path + " was read cut short");
}

Task<absl::StatusOr<std::string>> ColumnReader::read_extent(core::FileExtent extent) const {
  const std::uint64_t tail_start = footer_.file_size - tail_->size();
  if (extent.size == 0) co_return std::string();
  if (extent.position >= tail_start)
    co_return tail_->substr(extent.position - tail_start, extent.size);
  CO_ASSIGN_OR_RETURN(Contents read,
                      co_await read_whole_range(Range::from(extent.position, extent.size)));
  co_return std::move(read.bytes);
}

Task<absl::StatusOr<std::vector<std::string>>> ColumnReader::read_buffers(
    const core::PageEntry& page) const {
  std::vector<Task<absl::StatusOr<std::string>>> reads;
  reads.reserve(page.buffers.size());
  for (const core::FileExtent buffer : page.buffers) reads.push_back(read_extent(buffer));
  std::vector<std::string> buffers;
  for (const auto& read : reads) {
    CO_ASSIGN_OR_RETURN(std::string bytes, co_await read);
    buffers.push_back(std::move(bytes));
  }
  co_return buffers;
}

}  // namespace tiltyard::io
