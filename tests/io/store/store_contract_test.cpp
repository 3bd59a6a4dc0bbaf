// What every kind of store promises. S3 is tried only where TILTYARD_TEST_S3 names a prefix to
// write under, as in s3://bucket/scratch; the `AWS_*` variables then say how to reach it.
#include <algorithm>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/str_format.h>
#include <absl/time/clock.h>
#include <gmock/gmock.h>

#include "io/clock.h"
#include "io/store/s3/settings.h"
#include "io/store/storage.h"
#include "tests/support/blocking_store.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temporary_folder.h"

namespace tiltyard::testing {
namespace {

using absl::StatusCode;
using io::Range;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string s3_scratch() { return io::s3::process_variable("TILTYARD_TEST_S3"); }

std::vector<std::string> kinds_of_store() {
  if (!s3_scratch().empty()) return {"s3"};
  return {"local", "unwatched", "memory"};
}

class StoreContract : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    root_ = GetParam() == "memory" ? "memory://tables/é 1.lance" : folder_ / "tables/é 1.lance";
    if (GetParam() == "s3") {
      root_ = absl::StrFormat("%s/%d/é 1.lance", s3_scratch(), io::system_entropy().next());
    }
    if (GetParam() != "unwatched") options_.pinned_folder = "pinned";
    store_ = open(root_);
  }

  BlockingStore open(const std::string& root) {
    return BlockingStore(storage_.open(root, options_).value());
  }

  TemporaryFolder folder_;
  io::Storage storage_{4};
  io::StoreOptions options_;
  std::string root_;
  BlockingStore store_{nullptr};
};

INSTANTIATE_TEST_SUITE_P(, StoreContract, ::testing::ValuesIn(kinds_of_store()),
                         [](const auto& kind) { return kind.param; });

TEST_P(StoreContract, CreatesAFileFromExcerptsUnlessOneHasChanged) {
  ASSERT_EQ(store_.get()->copies_excerpts(), GetParam() != "s3");
  if (GetParam() == "s3") return;
  ASSERT_THAT(store_.write("log/ten", "0123456789"), IsOk());
  const auto create = [&](const std::string& path, const io::Excerpt& last) {
    return store_.create({path, io::one_piece("ab"), {{"log/ten", 7, "789"}, last}});
  };
  EXPECT_THAT(create("log/whole", {"log/ten", 1, "12"}), IsOk());
  EXPECT_EQ(store_.read("log/whole").value(), "ab78912");
  EXPECT_EQ(create("log/whole", {"log/ten", 0, "0"}).code(), StatusCode::kAlreadyExists);
  EXPECT_EQ(create("log/changed", {"log/ten", 1, "13"}).code(), StatusCode::kDataLoss);
  EXPECT_EQ(create("log/cut", {"log/ten", 9, "90"}).code(), StatusCode::kDataLoss);
  EXPECT_EQ(create("log/gone", {"log/none", 0, "0"}).code(), StatusCode::kNotFound);
  EXPECT_THAT(store_.names({"log"}), ElementsAre("ten", "whole"));
}

TEST_P(StoreContract, ReadsRangesAndCutsThemAtTheEnd) {
  ASSERT_THAT(
      store_.write(
          {{"ten", {io::one_piece("0123")[0], io::one_piece("")[0], io::one_piece("456789")[0]}},
           {"empty", {}}}),
      IsOk());
  const std::vector<std::pair<Range, std::string>> cases = {
      {Range::whole(10), "0123456789"},
      {Range::from(2, 4), "2345"},
      {Range::from(8, 9), "89"},
      {Range::from(8, UINT64_MAX), "89"},
      {Range::from(10, 1), ""},
      {Range::from(UINT64_MAX, 9), ""},
      {Range::from(3, 0), ""},
      {Range::last(3), "789"},
      {Range::last(0), ""},
      {Range::last(UINT64_MAX), "0123456789"}};
  for (const auto& [range, bytes] : cases) {
    SCOPED_TRACE(absl::StrFormat("%d, %d", range.offset, range.length));
    const io::Contents ten = store_.read("ten", range).value();
    EXPECT_EQ(ten.bytes, bytes);
    EXPECT_EQ(ten.file_size, 10U);
    const io::Contents empty = store_.read("empty", range).value();
    EXPECT_EQ(empty.bytes, "");
    EXPECT_EQ(empty.file_size, 0U);
  }
  EXPECT_THAT(store_.read("ten", Range::whole(9)), Fails(StatusCode::kOutOfRange, "ten"));
}

TEST_P(StoreContract, NamesMissingFiles) {
  EXPECT_THAT(store_.read("a/gone"), Fails(StatusCode::kNotFound, "a/gone"));
  ASSERT_THAT(store_.write("a/here", "abc"), IsOk());
  EXPECT_THAT(store_.measure({"a/gone", "a/here", "a/here/under"}),
              ElementsAre(Fails(StatusCode::kNotFound, "a/gone"), absl::StatusOr<std::uint64_t>(3),
                          Fails(StatusCode::kNotFound, "a/here/under")));
}

TEST_P(StoreContract, ReadsTheSameRangeOfManyFiles) {
  ASSERT_THAT(store_.write("long", "0123456789"), IsOk());
  ASSERT_THAT(store_.write("short", "ab"), IsOk());
  ASSERT_THAT(store_.write("empty", ""), IsOk());
  const auto tails = store_.read_each({"long", "gone", "short", "empty"}, Range::last(3));
  ASSERT_THAT(tails, ElementsAre(IsOk(), Fails(StatusCode::kNotFound, "gone"), IsOk(), IsOk()));
  EXPECT_EQ(tails[0]->bytes, "789");
  EXPECT_EQ(tails[0]->file_size, 10U);
  EXPECT_EQ(tails[2]->bytes, "ab");
  EXPECT_EQ(tails[3]->file_size, 0U);
}

TEST_P(StoreContract, AnswersEmptyCalls) {
  EXPECT_THAT(store_.read_each({}, Range::last(1)), IsEmpty());
  EXPECT_THAT(store_.measure({}), IsEmpty());
  EXPECT_THAT(store_.sync({}), IsEmpty());
  EXPECT_THAT(store_.write({}), IsOk());
  EXPECT_THAT(store_.remove({}), IsOk());
  EXPECT_THAT(store_.names({"pinned"}), IsEmpty());
}

TEST_P(StoreContract, CreatesOnlyWhatIsAbsent) {
  for (const std::string path : {"pinned/1", "other/deep/1"}) {
    EXPECT_THAT(store_.create(path, "first"), IsOk());
    EXPECT_THAT(store_.create(path, "second"), Fails(StatusCode::kAlreadyExists, path));
    EXPECT_EQ(store_.read(path).value(), "first");
  }
}

TEST_P(StoreContract, OneOfManyRacingCreatesWins) {
  std::vector<std::future<absl::Status>> racers(8);
  for (int i = 0; i < 8; ++i) {
    racers[i] = std::async(std::launch::async, [i, store = open(root_)] {
      return store.create("pinned/1", std::to_string(i));
    });
  }
  std::vector<std::string> winners;
  for (int i = 0; i < 8; ++i) {
    const absl::Status status = racers[i].get();
    if (status.ok()) winners.push_back(std::to_string(i));
    EXPECT_TRUE(status.ok() || absl::IsAlreadyExists(status)) << status;
  }
  EXPECT_THAT(winners, ElementsAre(store_.read("pinned/1").value()));
}

TEST_P(StoreContract, WritesThousandsOfPieces) {
  io::File file{"pinned/big"};
  std::string whole;
  for (int i = 0; i < 3000; ++i) {
    file.contents.push_back(std::make_shared<std::string>(i % 700, static_cast<char>(i)));
    whole += *file.contents.back();
  }
  ASSERT_THAT(store_.create(file), IsOk());
  EXPECT_TRUE(store_.read("pinned/big").value() == whole);
}

TEST_P(StoreContract, WritesAndSyncsManyFiles) {
  std::vector<io::File> files;
  std::vector<std::string> paths;
  for (int i = 0; i < 40; ++i) {
    paths.push_back(absl::StrFormat("folder%d/%d", i % 3, i));
    files.push_back({paths.back(), io::one_piece(std::string(i, 'x'))});
  }
  ASSERT_THAT(store_.write(files), IsOk());
  const auto sizes = store_.measure(paths);
  for (std::size_t i = 0; i < paths.size(); ++i) EXPECT_EQ(sizes.at(i).value(), i);
  EXPECT_THAT(store_.sync(paths), ::testing::AllOf(::testing::SizeIs(40), Each(IsOk())));
  EXPECT_THAT(store_.sync({"folder1"}), ElementsAre(IsOk()));
}

TEST_P(StoreContract, ListsTheFilesOfOneFolderInByteOrder) {
  for (const char* name : {"b", "é", "B", "10", "9", "a/nested", "a-b"}) {
    ASSERT_THAT(store_.write(absl::StrFormat("pinned/%s", name), ""), IsOk());
  }
  ASSERT_THAT(store_.write("pinned2/x", ""), IsOk());
  ASSERT_THAT(store_.write("top", ""), IsOk());
  EXPECT_THAT(store_.names({"pinned"}), ElementsAre("10", "9", "B", "a-b", "b", "é"));
  EXPECT_THAT(store_.names({"pinned", "9", 3}), ElementsAre("B", "a-b", "b"));
  EXPECT_THAT(store_.names({"pinned", "é"}), IsEmpty());
  EXPECT_THAT(store_.names({.folder = "pinned", .limit = 0}), IsEmpty());
  EXPECT_THAT(store_.names({""}), ElementsAre("top"));
}

TEST_P(StoreContract, ListingsShowWhatOthersJustDid) {
  const BlockingStore other = open(root_);
  for (int i = 1; i < 6; ++i) {
    ASSERT_THAT(other.create(absl::StrFormat("pinned/%d", i), ""), IsOk());
    ASSERT_THAT(other.remove({absl::StrFormat("pinned/%d", i - 1)}), IsOk());
    EXPECT_THAT(store_.names({"pinned"}), ElementsAre(std::to_string(i)));
  }
}

TEST_P(StoreContract, AReplacedFileGetsAnotherTag) {
  ASSERT_THAT(store_.create("pinned/1", "old"), IsOk());
  const std::string tag = store_.list({"pinned"}).value().at(0).tag;
  ASSERT_FALSE(tag.empty());
  EXPECT_EQ(store_.list({"pinned"}).value().at(0).tag, tag);
  ASSERT_THAT(store_.write("pinned/1", "newer"), IsOk());
  EXPECT_NE(store_.list({"pinned"}).value().at(0).tag, tag);
}

TEST_P(StoreContract, RemovesAFolderWithAllThatIsUnderIt) {
  const BlockingStore::Paths doomed = {"data/a", "data/é +/deep/b", "data/.tmp-c"};
  const BlockingStore::Paths spared = {"data2/a", "data.txt"};
  for (const auto& paths : {doomed, spared}) {
    for (const std::string& path : paths) ASSERT_THAT(store_.write(path, ""), IsOk());
  }
  EXPECT_THAT(store_.remove_folder("data"), IsOk());
  EXPECT_THAT(store_.remove_folder("data"), IsOk());
  EXPECT_THAT(store_.measure(doomed), Each(Fails(StatusCode::kNotFound, "")));
  EXPECT_THAT(store_.measure(spared), Each(IsOk()));
  for (const char* folder : {"", "..", "data2/../.."})
    EXPECT_THAT(store_.remove_folder(folder), Fails(StatusCode::kInvalidArgument, ""));
}

TEST_P(StoreContract, FindsOldFilesAtAnyDepth) {
  for (const char* path : {"pinned/a", "pinned/deep/b", "pinned/.tmp-c", "pinned2/d"})
    ASSERT_THAT(store_.write(path, ""), IsOk());
  const absl::Time later = absl::Now() + absl::Hours(1);
  EXPECT_THAT(store_.names({.folder = "pinned", .written_before = later}),
              ElementsAre(".tmp-c", "a", "deep/b"));
  EXPECT_THAT(
      store_.names({.folder = "pinned", .after = ".tmp-c", .limit = 1, .written_before = later}),
      ElementsAre("a"));
  EXPECT_THAT(store_.names({.folder = "pinned", .written_before = later - absl::Hours(2)}),
              IsEmpty());
  EXPECT_THAT(store_.names({.folder = "missing", .written_before = later}), IsEmpty());
}

TEST_P(StoreContract, RemovesManyFilesAndNoOther) {
  BlockingStore::Paths doomed = {"many/<&>\"'"};
  std::vector<io::File> files = {{doomed.front()}, {"many/spared"}};
  for (int i = 0; i < 1100; ++i) {
    doomed.push_back(absl::StrFormat("many/%d", i));
    if (i % 100 == 0) files.push_back({doomed.back()});
  }
  ASSERT_THAT(store_.write(files), IsOk());
  EXPECT_THAT(store_.remove(doomed), IsOk());
  EXPECT_THAT(store_.names({"many"}), ElementsAre("spared"));
}

TEST_P(StoreContract, NamesMayHoldAnyText) {
  for (const std::string name : {"a b", "a+b=c&d", "100%25", "#?", "<&>\"'", "表", "~!*()"}) {
    ASSERT_THAT(store_.create("odd/" + name, name), IsOk());
    EXPECT_EQ(store_.read("odd/" + name).value(), name);
    EXPECT_THAT(store_.names({"odd"}), ElementsAre(name));
    EXPECT_THAT(store_.remove({"odd/" + name, "odd/gone", "gone/gone"}), IsOk());
  }
}

TEST_P(StoreContract, ReadsButNeverWritesOutsideItsRoot) {
  const std::string outside = root_ + "-base/f";
  ASSERT_THAT(open(root_ + "-base").write("f", "abc"), IsOk());
  EXPECT_EQ(store_.read(outside).value(), "abc");
  EXPECT_EQ(store_.measure({outside}).at(0).value(), 3U);
  EXPECT_THAT(store_.sync({outside}), ElementsAre(IsOk()));
  EXPECT_THAT(store_.read("gs://bucket/f"), Fails(StatusCode::kUnimplemented, "gs://"));
  EXPECT_THAT(store_.read("../f"), Fails(StatusCode::kInvalidArgument, "../f"));
  for (const std::string& path :
       {outside, std::string("../f"), std::string(), std::string("a\0b", 3)}) {
    EXPECT_THAT(store_.write(path, ""), Fails(StatusCode::kInvalidArgument, ""));
    EXPECT_THAT(store_.create(path, ""), Fails(StatusCode::kInvalidArgument, ""));
    EXPECT_THAT(store_.remove({path}), Fails(StatusCode::kInvalidArgument, ""));
  }
  EXPECT_EQ(store_.read(outside).value(), "abc");
}

}  // namespace
}  // namespace tiltyard::testing
