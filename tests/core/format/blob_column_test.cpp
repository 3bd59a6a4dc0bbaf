#include "core/format/blob_column.h"

#include "tests/support/lance_files.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"
#include "tiltyard/data_file.pb.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using testing::Fails;
using testing::from_text;
using testing::IsOk;
using testing::packed;
using ::testing::Pair;

/// With its length ahead of it.
std::string blob_descriptor(std::uint8_t kind, std::uint64_t position, std::uint64_t size,
                            std::uint32_t id) {
  return packed(std::uint32_t{25}, kind, position, size, id, std::uint32_t{0});
}

absl::StatusOr<std::vector<BlobPage>> blob_pages_of(const std::string& layout,
                                                    const std::string& buffers) {
  pb::ColumnMetadata column;
  auto& page = *column.add_pages() = from_text<pb::ColumnMetadata::Page>(buffers);
  auto& encoding = *page.mutable_encoding()->mutable_direct()->mutable_encoding();
  encoding.set_type_url("/lance.encodings21.PageLayout");
  encoding.set_value(encode(from_text<pb::PageLayout>(layout)));
  return blob_pages({.file_size = 1000}, encode(column));
}

TEST(BlobColumn, NeedsEachFileToReachTheEndOfItsLastBlob) {
  const std::string page = blob_descriptor(0, 0, 5, 0) + blob_descriptor(1, 100, 50, 1) +
                           blob_descriptor(1, 0, 100, 1) + blob_descriptor(2, 0, 2000, 2) +
                           blob_descriptor(3, 0, 9, 7);
  BlobSizes sizes;
  ASSERT_THAT(add_blob_sizes({.entries = 5}, page, sizes), IsOk());
  EXPECT_THAT(sizes, ElementsAre(Pair(1, 150), Pair(2, 2000)));
  for (std::size_t size = 0; size < page.size(); ++size) {
    EXPECT_THAT(add_blob_sizes({.entries = 5}, page.substr(0, size), sizes),
                Fails(absl::StatusCode::kDataLoss, "cut short"));
  }
  EXPECT_THAT(add_blob_sizes({.entries = 1}, blob_descriptor(1, ~0ULL, 1, 1), sizes),
              Fails(absl::StatusCode::kDataLoss, "2^64"));
}

TEST(BlobColumn, SkipsNullsAndEmptyLists) {
  const std::string page =
      "\4" + blob_descriptor(2, 0, 7, 3) + "\7\1\4" + blob_descriptor(2, 0, 8, 4);
  BlobSizes sizes;
  ASSERT_THAT(
      add_blob_sizes({.entries = 4, .repetition_bits = 1, .definition_bits = 2}, page, sizes),
      IsOk());
  EXPECT_THAT(sizes, ElementsAre(Pair(3, 7), Pair(4, 8)));
}

TEST(BlobColumn, ReadsOnlyTheLayoutsThatItKnows) {
  const auto full_zip = [](int kind_bits) {
    std::string members;
    for (const int bits : {kind_bits, 64, 64, 32}) {
      members += "members { values { flat { bits: " + std::to_string(bits) + " } } }";
    }
    return "full_zip { length_bits: 32 entries: 3 values { packed_struct {" + members + "} } }";
  };
  const auto pages = blob_pages_of(full_zip(8), "buffer_positions: 64 buffer_sizes: 87");
  ASSERT_THAT(pages, IsOk());
  EXPECT_EQ(pages->at(0).extent.position, 64);
  EXPECT_EQ(pages->at(0).entries, 3);
  EXPECT_TRUE(blob_pages_of("constant {}", "").value().empty());

  const auto unknown = Fails(absl::StatusCode::kUnimplemented, "layout");
  EXPECT_THAT(blob_pages_of(full_zip(16), "buffer_positions: 64 buffer_sizes: 87"), unknown);
  EXPECT_THAT(blob_pages_of("constant {}", "buffer_positions: 64 buffer_sizes: 87"), unknown);
  EXPECT_THAT(blob_pages_of(full_zip(8), "buffer_positions: 999 buffer_sizes: 87"),
              Fails(absl::StatusCode::kDataLoss, "outside the file"));
}

}  // namespace
}  // namespace tiltyard::core
