#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/store/storage.h"
#include "tests/support/blocking_store.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temporary_folder.h"

namespace tiltyard::testing {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using ::testing::ElementsAre;

class LocalStore : public ::testing::Test {
 protected:
  BlockingStore open() {
    return BlockingStore(storage_->open(root_, {.pinned_folder = "pinned"}).value());
  }

  std::vector<std::string> everything_on_disk() const {
    std::vector<std::string> paths;
    for (const auto& entry : fs::recursive_directory_iterator(folder_.path())) {
      paths.push_back(entry.path().lexically_relative(folder_.path()));
    }
    return paths;
  }

  void expect_lost_for_good() {
    const auto before = everything_on_disk();
    const auto lost = Fails(StatusCode::kFailedPrecondition, "pinned was removed or replaced");
    EXPECT_THAT(store_.create("pinned/2", ""), lost);
    EXPECT_THAT(store_.create("log/1", ""), lost);
    EXPECT_THAT(store_.write("data/1", ""), lost);
    EXPECT_THAT(store_.hint("pinned/hint", ""), lost);
    EXPECT_THAT(store_.remove({"pinned/1"}), lost);
    EXPECT_THAT(store_.list({"pinned"}), lost);
    EXPECT_THAT(store_.read("pinned/1"), lost);
    EXPECT_THAT(store_.measure({"pinned/1"}), ElementsAre(lost));
    EXPECT_THAT(store_.sync({"pinned/1"}), ElementsAre(lost));
    EXPECT_EQ(everything_on_disk(), before);
  }

  TemporaryFolder folder_;
  std::string root_ = folder_ / "t";
  std::unique_ptr<io::Storage> storage_ = std::make_unique<io::Storage>(2);
  BlockingStore store_ = open();
};

TEST_F(LocalStore, LookingMakesNothing) {
  EXPECT_THAT(store_.list({"pinned"}), IsOk());
  EXPECT_THAT(store_.remove({"pinned/1"}), IsOk());
  EXPECT_THAT(everything_on_disk(), ElementsAre());
}

TEST_F(LocalStore, NeverRevivesADroppedRootOrEntersItsSuccessor) {
  ASSERT_THAT(store_.create("pinned/1", "old"), IsOk());
  fs::remove_all(root_);
  expect_lost_for_good();
  ASSERT_THAT(open().create("pinned/1", "new"), IsOk());
  expect_lost_for_good();
}

TEST_F(LocalStore, NoticesAFolderThatWasReplacedBetweenCalls) {
  ASSERT_THAT(store_.create("pinned/1", "old"), IsOk());
  fs::remove_all(root_ + "/pinned");
  ASSERT_THAT(open().create("pinned/1", "new"), IsOk());
  expect_lost_for_good();
}

TEST_F(LocalStore, StaysLostWhenTheRootMovesBack) {
  ASSERT_THAT(store_.create("pinned/1", ""), IsOk());
  fs::rename(root_, folder_ / "moved");
  expect_lost_for_good();
  fs::rename(folder_ / "moved", root_);
  expect_lost_for_good();
}

TEST_F(LocalStore, ListsRenamesAndHints) {
  ASSERT_THAT(store_.create("pinned/1", ""), IsOk());
  ASSERT_THAT(store_.names({"pinned"}), ElementsAre("1"));
  fs::rename(root_ + "/pinned/1", root_ + "/pinned/2");
  fs::create_directory(root_ + "/pinned/folder");
  ASSERT_THAT(store_.hint("pinned/hint", "one"), IsOk());
  ASSERT_THAT(store_.hint("pinned/hint", "two"), IsOk());
  EXPECT_THAT(store_.names({"pinned"}), ElementsAre("2", "hint"));
  EXPECT_EQ(store_.read("pinned/hint").value(), "two");
}

TEST_F(LocalStore, AHintNeverChangesAFileThatIsShared) {
  const std::string hint = root_ + "/pinned/hint";
  for (const char* text : {"v18", "v19", "v19", "v20", "v100", "v101", "", "v7"}) {
    ASSERT_THAT(store_.hint("pinned/hint", text), IsOk());
    EXPECT_EQ(store_.read("pinned/hint").value(), text);
  }
  fs::create_hard_link(hint, root_ + "/copy");
  ASSERT_THAT(store_.hint("pinned/hint", "v8"), IsOk());
  EXPECT_EQ(store_.read("pinned/hint").value(), "v8");

  fs::rename(root_ + "/copy", root_ + "/target");
  fs::remove(hint);
  fs::create_symlink(root_ + "/target", hint);
  ASSERT_THAT(store_.hint("pinned/hint", "v9"), IsOk());
  EXPECT_EQ(store_.read("pinned/hint").value(), "v9");
  EXPECT_EQ(store_.read("target").value(), "v7");
}

TEST_F(LocalStore, KeepsWatchingWhenAnotherStoreOfTheFolderCloses) {
  ASSERT_THAT(store_.create("pinned/1", ""), IsOk());
  ASSERT_THAT(open().names({"pinned"}), ElementsAre("1"));
  ASSERT_THAT(open().create("pinned/2", ""), IsOk());
  EXPECT_THAT(store_.names({"pinned"}), ElementsAre("1", "2"));
}

TEST_F(LocalStore, ListsRightAfterEventsWereLost) {
  int queue_length = 0;
  std::ifstream("/proc/sys/fs/inotify/max_queued_events") >> queue_length;
  if (queue_length > 100'000) GTEST_SKIP() << "the inotify queue is too long to fill";
  ASSERT_THAT(store_.create("pinned/0", ""), IsOk());
  ASSERT_THAT(store_.names({"pinned"}), ElementsAre("0"));
  const int renames = (queue_length / 2) + 10;
  const auto path = [&](int i) { return root_ + "/pinned/" + std::to_string(i); };
  for (int i = 0; i < renames; ++i) fs::rename(path(i), path(i + 1));
  EXPECT_THAT(store_.names({"pinned"}), ElementsAre(std::to_string(renames)));
}

// As when ZFS rolls back to a snapshot.
TEST_F(LocalStore, ListsRightAfterAFileWentWithoutAnEvent) {
  ASSERT_THAT(store_.create("pinned/1", ""), IsOk());
  ASSERT_THAT(store_.names({"pinned"}), ElementsAre("1"));
  fs::rename(root_ + "/pinned/1", root_ + "/pinned/2");
  ssize_t stolen = 0;
  for (const auto& descriptor : fs::directory_iterator("/proc/self/fd")) {
    std::array<char, 4096> events{};
    std::error_code closed;
    if (fs::read_symlink(descriptor, closed) != "anon_inode:inotify") continue;
    stolen += read(std::stoi(descriptor.path().filename()), events.data(), events.size());
  }
  ASSERT_GT(stolen, 0);
  EXPECT_THAT(store_.names({.folder = "pinned", .limit = 8}), ElementsAre("2"));
}

TEST_F(LocalStore, AShortListingOfAnUnwatchedFolderHasItsFirstFiles) {
  fs::create_directories(root_ + "/other/125-folder");
  for (int i = 100; i < 200; ++i) std::ofstream(root_ + "/other/" + std::to_string(i)).close();
  EXPECT_THAT(store_.names({"other", "124", 3}), ElementsAre("125", "126", "127"));
  EXPECT_THAT(store_.names({"other", "198", 3}), ElementsAre("199"));
  EXPECT_THAT(store_.names({"other", "", 0}), ElementsAre());
}

TEST_F(LocalStore, RefusesWhatIsNoRegularFile) {
  fs::create_directories(root_ + "/folder");
  ASSERT_EQ(mkfifo((root_ + "/pipe").c_str(), 0600), 0);
  for (const std::string path : {"folder", "pipe"}) {
    const auto refused = Fails(StatusCode::kInvalidArgument, path);
    EXPECT_THAT(store_.measure({path}), ElementsAre(refused));
    EXPECT_THAT(store_.read(path), refused);
    EXPECT_THAT(store_.write(path, "x"), refused);
  }
  EXPECT_THAT(store_.create("pipe/under", ""), Fails(StatusCode::kInvalidArgument, "pipe"));
}

TEST_F(LocalStore, ABadFileFailsOnlyItsOwnSync) {
  ASSERT_THAT(store_.write("data/good", "x"), IsOk());
  ASSERT_EQ(mkfifo((root_ + "/data/pipe").c_str(), 0600), 0);
  for (const std::size_t count : {4, 40}) {
    std::vector<std::string> paths = {"data/gone", "../out", "data/pipe"};
    std::vector<::testing::Matcher<absl::Status>> expected = {
        Fails(StatusCode::kNotFound, "data/gone"), Fails(StatusCode::kInvalidArgument, "../out"),
        Fails(StatusCode::kInvalidArgument, "data/pipe")};
    paths.resize(count, "data/good");
    expected.resize(count, IsOk());
    EXPECT_THAT(store_.sync(paths), ::testing::ElementsAreArray(expected));
  }
}

TEST_F(LocalStore, LeavesNothingWhenThereIsNoRoom) {
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{.rlim_cur = 10, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const std::string big(20, 'x');
  const absl::Status created = store_.create("pinned/1", big);
  const absl::Status written =
      store_.write({{"pinned/small", io::one_piece("x")}, {"pinned/big", io::one_piece(big)}});
  setrlimit(RLIMIT_FSIZE, &usual);
  (void)std::signal(SIGXFSZ, handler);
  EXPECT_THAT(created, Fails(StatusCode::kResourceExhausted, "pinned/1"));
  EXPECT_THAT(written, Fails(StatusCode::kResourceExhausted, "pinned/big"));
  EXPECT_THAT(everything_on_disk(), ElementsAre("t", "t/pinned"));
}

TEST_F(LocalStore, ClosingAnswersCallsInFlightAndCancelsLaterOnes) {
  std::atomic<int> succeeded = 0;
  for (int i = 0; i < 10; ++i) {
    store_.get()->create({std::to_string(i), {}},
                         [&](const absl::Status& status) { succeeded += status.ok() ? 1 : 0; });
  }
  storage_.reset();
  EXPECT_EQ(succeeded, 10);
  EXPECT_THAT(store_.read("1"), Fails(StatusCode::kCancelled, ""));
  EXPECT_THAT(store_.sync({"1"}), ElementsAre(Fails(StatusCode::kCancelled, "")));
}

TEST_F(LocalStore, WhatWasPreparedShowsOnlyIfItIsCreated) {
  {
    io::Storage storage(2);
    BlockingStore store(storage.open(folder_ / "other", {}).value());
    const io::File wanted{"a/1", io::one_piece("wanted")};
    for (const char* path : {"a/2", "a/3", "a/1"})
      store.get()->prepare({path, io::one_piece("dropped")});
    store.get()->prepare(wanted);
    store.get()->prepare({"a/4", io::one_piece("dropped")});
    EXPECT_THAT(store.list({"a"}).value(), ::testing::IsEmpty());
    std::promise<absl::Status> created;
    store.get()->create(wanted,
                        [&created](const absl::Status& status) { created.set_value(status); });
    ASSERT_THAT(created.get_future().get(), IsOk());
    ASSERT_THAT(store.create("a/4", "other"), IsOk());
    EXPECT_EQ(fs::file_size(folder_ / "other/a/1"), 6);
    EXPECT_EQ(fs::file_size(folder_ / "other/a/4"), 5);
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_ / "other/a"), fs::directory_iterator()),
            2);
}

}  // namespace
}  // namespace tiltyard::testing
