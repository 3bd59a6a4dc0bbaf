#include "core/format/blob_column.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "tiltyard/data_file.pb.h"

namespace tiltyard::core {
namespace {

// A descriptor starts with a kind, a position, a size and a blob id. A URI follows them.
constexpr std::array<std::uint64_t, 4> kDescriptorBits = {8, 64, 64, 32};
constexpr std::size_t kBlobPositionAt = 1;
constexpr std::size_t kBlobSizeAt = 9;
constexpr std::size_t kBlobIdAt = 17;
constexpr std::size_t kMinDescriptorBytes = 21;
// The kinds that lie in the blob folder. The others lie in the data file, or at their URI.
constexpr char kPackedBlob = 1;
constexpr char kDedicatedBlob = 2;

constexpr std::size_t kMaxBlobFiles = std::size_t{1} << 20;

/// Whether each entry is at most one byte of levels, a 32-bit length and a plain descriptor.
bool holds_plain_descriptors(const pb::PageLayout::FullZip& layout) {
  const auto& members = layout.values().packed_struct().members();
  const auto has_bits = [](std::uint64_t bits, const auto& member) {
    return member.values().flat().bits() == bits;
  };
  return std::uint64_t{layout.repetition_bits()} + layout.definition_bits() <= 8 &&
         layout.length_bits() == 32 && members.size() >= std::ssize(kDescriptorBits) &&
         std::equal(kDescriptorBits.begin(), kDescriptorBits.end(), members.begin(), has_bits);
}

absl::Status add_blob_size(std::string_view descriptor, BlobSizes& sizes) {
  if (descriptor.size() < kMinDescriptorBytes) return corrupt("a blob's descriptor is too short");
  if (descriptor.front() != kPackedBlob && descriptor.front() != kDedicatedBlob) {
    return absl::OkStatus();
  }
  const auto position = load<std::uint64_t>(descriptor, kBlobPositionAt);
  const auto size = load<std::uint64_t>(descriptor, kBlobSizeAt);
  if (size > std::numeric_limits<std::uint64_t>::max() - position) {
    return corrupt("a blob ends past 2^64 bytes");
  }
  std::uint64_t& least = sizes[load<std::uint32_t>(descriptor, kBlobIdAt)];
  least = std::max(least, position + size);
  if (sizes.size() <= kMaxBlobFiles) return absl::OkStatus();
  return unsupported("it refers to over %d blob files", kMaxBlobFiles);
}

}  // namespace

absl::StatusOr<std::vector<BlobPage>> blob_pages(const DataFileFooter& footer,
                                                 std::string_view metadata) {
  pb::ColumnMetadata column;
  if (!decode(metadata, column)) return corrupt("the metadata of its blob column is damaged");
  std::vector<BlobPage> pages;
  for (const pb::ColumnMetadata::Page& page : column.pages()) {
    const pb::PageEncoding::Typed& encoding = page.encoding().direct().encoding();
    pb::PageLayout layout;
    const bool is_known =
        encoding.type_url() == kPageLayoutType && decode(encoding.value(), layout);
    // A constant page that has a value keeps it inline, or in a buffer beside the two of levels.
    if (is_known && layout.has_constant() && !layout.constant().has_inline_value() &&
        page.buffer_sizes_size() % 2 == 0) {
      continue;
    }
    if (!is_known || !holds_plain_descriptors(layout.full_zip())) {
      return unsupported("the layout of its blob column");
    }
    if (page.buffer_positions().empty() || page.buffer_sizes().empty()) {
      return corrupt("a page of its blob column has no buffer");
    }
    ASSIGN_OR_RETURN(const FileExtent extent,
                     extent_within(footer, {page.buffer_positions(0), page.buffer_sizes(0)}));
    pages.push_back({.extent = extent,
                     .entries = layout.full_zip().entries(),
                     .repetition_bits = layout.full_zip().repetition_bits(),
                     .definition_bits = layout.full_zip().definition_bits()});
  }
  return pages;
}

absl::Status add_blob_sizes(const BlobPage& page, std::string_view bytes, BlobSizes& sizes) {
  const auto cut_short = [] { return corrupt("a page of its blob column is cut short"); };
  const bool has_levels = page.repetition_bits + page.definition_bits > 0;
  const unsigned definition_mask = (1U << page.definition_bits) - 1;
  for (std::uint32_t entry = 0; entry < page.entries; ++entry) {
    if (has_levels) {
      if (bytes.empty()) return cut_short();
      const bool is_null = (load<std::uint8_t>(bytes, 0) & definition_mask) != 0;
      bytes.remove_prefix(1);
      if (is_null) continue;
    }
    if (bytes.size() < sizeof(std::uint32_t)) return cut_short();
    const auto length = load<std::uint32_t>(bytes, 0);
    bytes.remove_prefix(sizeof length);
    if (bytes.size() < length) return cut_short();
    RETURN_IF_ERROR(add_blob_size(bytes.substr(0, length), sizes));
    bytes.remove_prefix(length);
  }
  return absl::OkStatus();
}

}  // namespace tiltyard::core
