#include "core/format/deletion_file.h"

#include <array>
#include <random>

#include "core/base/limits.h"
#include "tests/support/lance_files.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::core {
namespace {

using testing::ArrowFile;
using testing::Fails;
using testing::IsOk;

constexpr std::array kArrowBodies{ArrowFile::Body::kPlain, ArrowFile::Body::kStoredRaw,
                                  ArrowFile::Body::kZstd};

pb::DataFragment deleted_from(std::uint64_t rows, std::uint64_t deleted = 0,
                              pb::DeletionFile::Type type = pb::DeletionFile::ARROW_ARRAY) {
  pb::DataFragment fragment;
  fragment.set_id(7);
  fragment.set_physical_rows(rows);
  fragment.mutable_deletion_file()->set_num_deleted_rows(deleted);
  fragment.mutable_deletion_file()->set_file_type(type);
  return fragment;
}

TEST(DeletionFile, ReadsUnsortedOffsetsInEveryForm) {
  std::mt19937 random(1);
  for (const std::size_t count : {0, 1, 2, 100, 5000}) {
    std::vector<std::uint32_t> offsets(count);
    for (std::uint32_t& offset : offsets) offset = random() % 1'000'000;
    const Bitmap expected = Bitmap::of(offsets);
    for (const auto body : kArrowBodies) {
      const auto read = parse_deletion_file(deleted_from(1'000'000, expected.size()),
                                            ArrowFile{.values = offsets, .body = body}.bytes());
      ASSERT_THAT(read, IsOk());
      EXPECT_EQ(*read, expected);
    }
    const auto fragment = deleted_from(1'000'000, expected.size(), pb::DeletionFile::BITMAP);
    EXPECT_EQ(parse_deletion_file(fragment, expected.serialize()).value(), expected);
  }
}

TEST(DeletionFile, MustAgreeWithItsFragment) {
  const std::string arrow = ArrowFile{.values = {9, 2}}.bytes();
  const std::string bitmap = Bitmap{2, 9}.serialize();
  for (const auto type : {pb::DeletionFile::ARROW_ARRAY, pb::DeletionFile::BITMAP}) {
    const std::string& bytes = type == pb::DeletionFile::BITMAP ? bitmap : arrow;
    const std::string& other = type == pb::DeletionFile::BITMAP ? arrow : bitmap;
    EXPECT_THAT(parse_deletion_file(deleted_from(10, 2, type), bytes), IsOk());
    EXPECT_THAT(parse_deletion_file(deleted_from(0, 0, type), bytes), IsOk());
    EXPECT_THAT(parse_deletion_file(deleted_from(9, 2, type), bytes),
                Fails(absl::StatusCode::kDataLoss, "fragment 7: it deletes offset 9"));
    EXPECT_THAT(parse_deletion_file(deleted_from(10, 3, type), bytes),
                Fails(absl::StatusCode::kDataLoss, "num_deleted_rows is 3"));
    EXPECT_THAT(parse_deletion_file(deleted_from(10, 2, type), other),
                Fails(absl::StatusCode::kDataLoss, "fragment 7"));
  }
}

TEST(DeletionFile, RefusesArrowFilesOfAnotherShape) {
  const std::vector<std::uint32_t> two{1, 2};
  const std::vector<std::pair<ArrowFile, std::string>> cases{
      {{.values = two, .bits = 64}, "not of type uint32"},
      {{.values = two, .is_signed = 1}, "not of type uint32"},
      {{.values = two, .columns = 0}, "0 columns"},
      {{.values = two, .columns = 2}, "2 columns"},
      {{.values = two, .batches = 0}, "0 batches"},
      {{.values = two, .batches = 2}, "2 batches"},
      {{.values = two, .nulls = 1}, "nulls"},
      {{.values = two, .body = ArrowFile::Body::kPlain, .stated_count = 3}, "cut short"},
      {{.values = two, .body = ArrowFile::Body::kStoredRaw, .stated_count = 3}, "cut short"},
      {{.values = two, .stated_count = 3, .stated_bytes = 12}, "cut short"},
  };
  for (const auto& [file, message] : cases) {
    EXPECT_THAT(parse_deletion_file(deleted_from(10), file.bytes()),
                Fails(absl::StatusCode::kDataLoss, message));
  }
  EXPECT_THAT(parse_deletion_file(deleted_from(10), ArrowFile{.values = two, .codec = 0}.bytes()),
              Fails(absl::StatusCode::kUnimplemented, "other than zstd"));
}

TEST(DeletionFile, DecompressesNoMoreThanTheFragmentCouldLose) {
  const std::vector<std::uint32_t> zeros(20'000);
  const auto refusal = [](std::uint64_t rows, const ArrowFile& file) {
    return parse_deletion_file(deleted_from(rows), file.bytes());
  };
  EXPECT_THAT(refusal(10, {.values = zeros}), Fails(absl::StatusCode::kDataLoss, "may have 10"));
  EXPECT_THAT(refusal(kMaxFragmentRows, {.values = {1}, .stated_count = kMaxArrowDeletions + 1}),
              Fails(absl::StatusCode::kDataLoss, "may have 16777216"));
  EXPECT_THAT(refusal(10, {.values = {1}, .stated_bytes = std::uint64_t{1} << 40}),
              Fails(absl::StatusCode::kDataLoss, "cannot decompress to"));
  EXPECT_THAT(refusal(10, {.values = zeros, .stated_count = 1, .stated_bytes = 4}),
              Fails(absl::StatusCode::kDataLoss, "do not decompress"));
}

TEST(DeletionFile, SurvivesDamageAtEveryByte) {
  for (const auto body : kArrowBodies) {
    const std::string whole = ArrowFile{.values = {5, 1, 3}, .body = body}.bytes();
    for (std::size_t at = 0; at < whole.size(); ++at) {
      EXPECT_FALSE(parse_deletion_file(deleted_from(6, 3), whole.substr(0, at)).ok()) << at;
      for (const char flip : {'\x01', '\x80', '\xFF'}) {
        std::string damaged = whole;
        damaged[at] = static_cast<char>(damaged[at] ^ flip);
        const auto read = parse_deletion_file(deleted_from(6, 3), damaged);
        EXPECT_TRUE(!read.ok() || (read->size() == 3 && read->all_below(6))) << at;
      }
    }
  }
}

}  // namespace
}  // namespace tiltyard::core
