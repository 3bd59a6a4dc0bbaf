// Digests are stored, so these tests spell out the bytes that docs/log-format.md says are hashed.
#include "core/change/digest.h"

#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "core/base/bytes.h"
#include "core/change/affected_rows.h"
#include "tests/support/lance_files.h"

namespace tiltyard::core {
namespace {

using testing::packed;

Digest digest_of(Transaction transaction) { return pack_and_digest({&transaction, 1}); }

/// The first rows of fragment 3, in descending order.
Transaction delete_by_address(std::uint32_t count) {
  std::vector<RowAddress> rows;
  rows.reserve(count);
  for (std::uint32_t offset = count; offset-- > 0;) rows.push_back({3, offset});
  return Transaction::delete_rows(1, rows);
}

Transaction delete_by_bitmap(std::uint32_t count) {
  return Transaction::delete_row_set(1, {.bitmaps = {{3, Bitmap::below(count).serialize()}}});
}

std::string hashed_empty_delete() {
  return packed<std::uint32_t>(pb::Transaction::kDeletion) + packed<std::uint64_t>(0);
}

std::string hash_by_address(std::uint32_t count) {
  std::string bytes = hashed_empty_delete() + packed<std::uint64_t>(count);
  for (std::uint32_t offset = 0; offset < count; ++offset) {
    append_integer(bytes, RowAddress{3, offset}.bits());
  }
  return hash128(bytes);
}

TEST(Digest, CoversWhatIsDoneButNotWhenItWasStaged) {
  const std::string original = digest_of(Transaction::delete_rows(1, {{0, 1}, {0, 2}})).value;
  EXPECT_TRUE(
      digest_of(Transaction::delete_rows(9, {{0, 2}, {0, 1}, {0, 2}}).set_property("a", "b"))
          .matches(original));
  EXPECT_FALSE(digest_of(Transaction::delete_rows(1, {{0, 1}})).matches(original));
  EXPECT_FALSE(digest_of(Transaction::update_rows(1, {{0, 1}, {0, 2}}, {})).matches(original));
  EXPECT_FALSE(digest_of(Transaction::delete_rows(1, {})).matches(""));
}

TEST(Digest, OfFewRowsIsByAddressInEitherForm) {
  for (const std::uint32_t count : {0, 1, 100, 65'536}) {
    EXPECT_EQ(digest_of(delete_by_address(count)).value, hash_by_address(count)) << count;
    EXPECT_EQ(digest_of(delete_by_bitmap(count)).value, hash_by_address(count)) << count;
  }
}

TEST(Digest, OfARowWriteIsOfItsValuesInOrderOfName) {
  const auto count = packed<std::uint64_t>;
  const auto sized = [&](const std::string& bytes) { return count(bytes.size()) + bytes; };
  const std::string none = sized("");
  const std::string ids = sized("int16") + count(2) + none + none + none +
                          sized(packed<std::int16_t>(7) + packed<std::int16_t>(8)) + count(0);
  const std::string names = sized("string") + count(2) + sized({1, 0}) + none +
                            sized(packed<std::uint32_t>(2) + packed<std::uint32_t>(2)) +
                            sized("ab") + count(0);
  const std::string message =
      hash128(packed<std::uint8_t>(1) + count(1) + sized("id") + none + count(2) + none + none +
              none + none + count(2) + sized("id") + ids + sized("name") + names);

  RowsBuilder rows({{"name", "large_string"}, {"id", "int16"}});
  rows.add({"ab", 7}).add({std::nullopt, 8});
  EXPECT_EQ(digest_of(Transaction::upsert(rows.finish().value(), {"id"})).value,
            hash128(packed<std::uint32_t>(1) + sized(message) + count(0)));
}

TEST(Digest, OfManyRowsIsOfTheirBitmapsInEitherForm) {
  constexpr std::uint32_t kCount = 65'537;
  const std::string bitmap = Bitmap::below(kCount).serialize();
  const std::string expected =
      hash128(hashed_empty_delete() + packed(~std::uint64_t{0}) + packed<std::uint64_t>(1) +
              packed<std::uint32_t>(3) + packed<std::uint64_t>(bitmap.size()) + bitmap);
  EXPECT_EQ(digest_of(delete_by_address(kCount)).value, expected);
  EXPECT_EQ(digest_of(delete_by_bitmap(kCount)).value, expected);
  EXPECT_FALSE(digest_of(delete_by_bitmap(kCount + 1)).matches(expected));
}

TEST(Digest, OfManyAddressesMatchesWhatOlderLogsHold) {
  EXPECT_TRUE(digest_of(delete_by_address(140'000)).matches(hash_by_address(140'000)));
  EXPECT_FALSE(digest_of(delete_by_address(140'001)).matches(hash_by_address(140'000)));
}

TEST(Digest, OfABadBitmapMatchesNothingThatCanCommit) {
  EXPECT_FALSE(digest_of(Transaction::delete_row_set(1, {.bitmaps = {{3, "junk"}}}))
                   .matches(hash_by_address(0)));
}

TEST(Digest, LeavesManyAddressesPacked) {
  Transaction transaction = delete_by_address(100'000);
  Intent& intent = transaction.intent();
  intent.affected_rows.insert(intent.affected_rows.begin() + 5, {{9, 1}, {4, 8}, {1, 1}});
  intent.affected_bitmaps = {{3, Bitmap{100'000}.serialize()}, {4, Bitmap{7}.serialize()}};
  pack_and_digest({&transaction, 1});
  EXPECT_LT(transaction.deep_size(), 1000);

  std::vector<std::pair<std::uint32_t, Bitmap>> visited;
  const absl::Status status = for_each_affected(intent, [&](std::uint32_t id, Bitmap offsets) {
    visited.emplace_back(id, std::move(offsets));
    return absl::OkStatus();
  });
  EXPECT_TRUE(status.ok()) << status;
  EXPECT_EQ(visited,
            (decltype(visited){{1, {1}}, {3, Bitmap::below(100'001)}, {4, {7, 8}}, {9, {1}}}));
}

}  // namespace
}  // namespace tiltyard::core
