#include "core/key_index/key_index.h"

#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Versions of a table whose one column is the key, with their files in memory.
class KeyIndexTest : public ::testing::Test {
 protected:
  KeyIndexTest() {
    TableState first;
    *first.header.add_fields() =
        testing::from_text<pb::Field>("name: 'id' parent_id: -1 logical_type: 'int64'");
    head = std::make_shared<const TableState>(first);
  }

  void edit(std::uint32_t id, std::optional<pb::DataFragment> fragment) {
    head = std::make_shared<const TableState>(
        TableState{head->header, head->fragments.edited({{id, std::move(fragment)}})});
  }
  /// Gives the fragment a new file, and keeps its deletions.
  void write(std::uint32_t id, const std::vector<std::uint64_t>& keys) {
    pb::DataFragment fragment = head->fragments.find(id).value_or(pb::DataFragment());
    fragment.set_id(id);
    fragment.set_physical_rows(keys.size());
    fragment.clear_files();
    *fragment.add_files() =
        testing::from_text<pb::DataFile>("fields: 0 column_indices: 0 file_major_version: 2");
    fragment.mutable_files(0)->set_path(std::to_string(files.size()));
    std::vector<Key>& file = files.emplace_back();
    for (const std::uint64_t key : keys) file.push_back({.low = key});
    edit(id, fragment);
  }
  void delete_row(RowAddress row) {
    const pb::DataFragment fragment = head->fragments.find(row.fragment).value();
    set_deleted(fragment, *deletions.of(fragment).value() | Bitmap{row.offset});
  }
  void set_deleted(pb::DataFragment fragment, const Bitmap& deleted) {
    fragment.mutable_deletion_file()->set_id(deletions.all().size());
    fragment.mutable_deletion_file()->set_num_deleted_rows(deleted.size());
    deletions.add(Deletions::key_of(fragment), std::make_shared<const Bitmap>(deleted));
    edit(fragment.id(), fragment);
  }
  const std::vector<Key>& keys_in(const pb::DataFragment& fragment) const {
    return files.at(std::stoul(fragment.files(0).path()));
  }

  /// Returns the fragments that it had to read.
  std::vector<std::uint32_t> follow() {
    EXPECT_THAT(index.aim_at(head), testing::IsOk());
    EXPECT_THAT(index.apply_deletions(deletions), testing::IsOk());
    std::vector<std::uint32_t> read;
    while (!index.behind().empty()) {
      const auto& [id, fragment] = *index.behind().begin();
      index.add_keys(read.emplace_back(id), 0, keys_in(fragment));
      index.finish_fragment(read.back());
    }
    return read;
  }
  std::vector<RowAddress> find(std::uint64_t key) { return index.find({.low = key}); }
  std::vector<RowAddress> scan_for(std::uint64_t key) const {
    std::vector<RowAddress> rows;
    head->fragments.for_each([&](const pb::DataFragment& fragment) {
      for (const std::uint32_t offset : deletions.live_in(fragment)->values()) {
        if (keys_in(fragment)[offset].low == key)
          rows.push_back({static_cast<std::uint32_t>(fragment.id()), offset});
      }
    });
    return rows;
  }

  StatePtr head;
  std::vector<std::vector<Key>> files;
  Deletions deletions;
  KeyIndex index{{"id"}};
};

TEST_F(KeyIndexTest, ReadsOnlyFragmentsWhoseKeysAreNew) {
  write(0, {5, 6, 5});
  write(1, {7});
  EXPECT_THAT(follow(), ElementsAre(0, 1));
  EXPECT_THAT(find(5), ElementsAre(RowAddress{0, 0}, RowAddress{0, 2}));

  delete_row({0, 0});
  write(1, {8});
  EXPECT_THAT(follow(), ElementsAre(1));
  EXPECT_THAT(find(5), ElementsAre(RowAddress{0, 2}));
  EXPECT_THAT(find(7), IsEmpty());
  EXPECT_THAT(find(8), ElementsAre(RowAddress{1, 0}));
}

TEST_F(KeyIndexTest, GoesBackOverARewindWithoutReading) {
  write(0, {5, 6});
  follow();
  const StatePtr published = head;
  delete_row({0, 0});
  write(1, {5});
  follow();
  EXPECT_THAT(find(5), ElementsAre(RowAddress{1, 0}));

  head = published;
  write(1, {9});
  EXPECT_THAT(follow(), ElementsAre(1));
  EXPECT_THAT(find(5), ElementsAre(RowAddress{0, 0}));
}

TEST_F(KeyIndexTest, ReadsAgainWhenARowThatItNeverSawComesBack) {
  write(0, {5, 6});
  const StatePtr restored = head;
  delete_row({0, 0});
  follow();
  head = restored;
  EXPECT_THAT(follow(), ElementsAre(0));
  EXPECT_THAT(find(5), ElementsAre(RowAddress{0, 0}));
}

TEST_F(KeyIndexTest, ForgetsAFragmentThatWasHalfRead) {
  write(0, {5, 6});
  ASSERT_THAT(index.aim_at(head), testing::IsOk());
  ASSERT_THAT(index.apply_deletions(deletions), testing::IsOk());
  index.add_keys(0, 0, std::span(files[0]).first(1));
  EXPECT_THAT(follow(), ElementsAre(0));
  EXPECT_THAT(find(5), ElementsAre(RowAddress{0, 0}));
}

TEST_F(KeyIndexTest, DoesNotGrowWithKeysThatAreGone) {
  std::vector<std::uint64_t> keys(500);
  std::size_t early_bytes = 0;
  write(0, {0});
  for (std::uint32_t round = 1; round <= 120; ++round) {
    std::iota(keys.begin(), keys.end(), round * keys.size());
    write(1, keys);
    follow();
    if (round <= 20) early_bytes = std::max(early_bytes, index.bytes());
  }
  EXPECT_LE(index.bytes(), 2 * early_bytes);
}

TEST_F(KeyIndexTest, OutlivesTheReadingOfBillionsOfRows) {
  constexpr std::uint64_t kRows = std::uint64_t{1} << 30;
  write(0, {5});
  for (std::uint64_t key = 10; key < 20; ++key) {
    write(1, {key});
    pb::DataFragment fragment = head->fragments.find(1).value();
    fragment.set_physical_rows(kRows);
    set_deleted(fragment, Bitmap::below(kRows) - Bitmap{0});
    follow();
    EXPECT_THAT(find(5), ElementsAre(RowAddress{0, 0}));
    EXPECT_THAT(find(key), ElementsAre(RowAddress{1, 0}));
    EXPECT_THAT(find(key - 4), IsEmpty());
  }
}

TEST_F(KeyIndexTest, AgreesWithAScanAfterAnyJumpBetweenVersions) {
  constexpr std::uint64_t kKeys = 8;
  std::mt19937 random(1);
  std::vector<StatePtr> versions = {head};
  for (int step = 0; step < 400; ++step) {
    const std::uint32_t id = random() % 5;
    const auto choice = random() % 10;
    if (choice < 2) {
      head = versions[versions.size() - 1 -
                      (random() % std::min<std::size_t>(versions.size(), choice == 0 ? 3 : 50))];
    } else if (choice < 4 || !head->fragments.contains(id)) {
      write(id, {random() % kKeys, random() % kKeys, random() % kKeys, random() % kKeys});
    } else if (choice == 4) {
      edit(id, std::nullopt);
    } else {
      delete_row({id, static_cast<std::uint32_t>(random() % 4)});
    }
    versions.push_back(head);
    if (random() % 4 == 0) {
      ASSERT_THAT(index.aim_at(head), testing::IsOk());
      continue;
    }
    follow();
    for (std::uint64_t key = random() % 2; key < kKeys; key += 2)
      ASSERT_EQ(find(key), scan_for(key)) << "step " << step;
  }
}

}  // namespace
}  // namespace tiltyard::core
