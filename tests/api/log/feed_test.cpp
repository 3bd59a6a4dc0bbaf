#include <chrono>
#include <deque>
#include <future>
#include <latch>
#include <mutex>
#include <thread>

#include "api/log_tail.h"
#include "io/store/storage.h"
#include "tests/api/log/logged_table.h"
#include "tests/support/scripted_store.h"

namespace tiltyard::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using ChangeFeed = LoggedTable;

LogEntry next_entry(Feed& feed, Duration timeout = {}) {
  return std::get<LogEntry>(feed.next(timeout).value().value());
}

TEST_F(ChangeFeed, HasEachMemberAsAppliedAndItsVersionNamesThem) {
  const Transaction added = append().set_property("job", "nightly");
  const Transaction removed = Transaction::delete_rows(1, {{0, 3}, {0, 1}});
  for (auto& outcome : table().commit_all({added, removed})) ASSERT_EQ(outcome.get().version, 2);
  ASSERT_TRUE(table().commit_atomic({append(), Transaction::delete_rows(2, {{0, 0}})}).committed());

  Feed feed = table().feed(1);
  const LogEntry first = next_entry(feed);
  EXPECT_EQ(first.uuid, added.uuid());
  EXPECT_THAT(first.properties, ElementsAre(Pair("job", "nightly")));
  EXPECT_EQ(first.steps.at(0).transaction.append().fragments(0).id(), 1);
  const LogEntry second = next_entry(feed);
  EXPECT_EQ(second.offset, 2);
  EXPECT_EQ(second.steps.at(0).removed_rows.at(0).count, 2);
  EXPECT_THAT(second.steps.at(0).removed_rows.at(0).offsets().value(), ElementsAre(1, 3));
  EXPECT_EQ(next_entry(feed).operation, "Append+Delete");
  EXPECT_EQ(feed.offset(), 4);

  const auto folded = core::parse_manifest_file(contents_of(manifest(2)))->transaction;
  EXPECT_EQ(folded->transaction_properties().at("tiltyard.members"),
            added.uuid() + " " + removed.uuid());
}

TEST_F(ChangeFeed, StartsAnywhereAndSaysWhereOthersCameBetween) {
  commit_as_lance();
  commit_as_lance();
  for (auto& outcome : table().commit_all({append(), append()})) outcome.get();
  commit_as_lance();
  for (int archived = 0; archived < 2; ++archived) {
    EXPECT_THAT(events_from(0), ElementsAre("0@v1", "others 2-3", "1@v4", "2@v4", "others 5-5"));
    EXPECT_THAT(events_from(2), ElementsAre("2@v4", "others 5-5"));
    EXPECT_THAT(events_from(3), ElementsAre("others 5-5"));
    EXPECT_THAT(table().feed(4).next(), Fails(absl::StatusCode::kOutOfRange, "which is at 3"));
    stop();
    clean_up();
  }
}

TEST_F(ChangeFeed, GoesOnFromWhereItEndedAndRepeatsNothing) {
  const Process reader(path_);
  Feed feed = reader.table.feed(1);
  EXPECT_THAT(events_of(feed), IsEmpty());
  commit_as_lance();
  EXPECT_THAT(events_of(feed), ElementsAre("others 2-2"));
  commit_as_lance();
  commit(append());
  EXPECT_THAT(events_of(feed), ElementsAre("others 3-3", "1@v4"));
  commit(append());
  commit(append());
  stop();
  clean_up();
  EXPECT_THAT(events_of(feed), ElementsAre("2@v5", "3@v6"));
  commit_as_lance(/*restored=*/6);
  EXPECT_THAT(events_of(feed), ElementsAre("others 7-7"));
}

TEST_F(ChangeFeed, FollowsCommitsAsTheyCome) {
  constexpr std::uint64_t kCommits = 40;
  const Process reader(path_);
  auto followed = std::async(std::launch::async, [&reader] {
    Feed feed = reader.table.feed(1);
    std::vector<std::string> uuids;
    while (uuids.size() < kCommits) uuids.push_back(next_entry(feed, std::chrono::minutes(1)).uuid);
    return uuids;
  });
  std::vector<std::string> committed;
  while (committed.size() < kCommits) {
    committed.push_back(commit(append()).uuid);
    if (committed.size() % 3 == 0) stop();
  }
  EXPECT_EQ(followed.get(), committed);
}

TEST_F(ChangeFeed, ReportsAGapAtTheEndOfTheLog) {
  crash_after([&] {
    commit(append());
    commit(append());
  });
  commit_as_lance();
  clean_up();
  EXPECT_THAT(events_from(0), ElementsAre("0@v1", "gap 1-2", "others 4-4"));
  EXPECT_THAT(events_from(2), ElementsAre("gap 2-2", "others 4-4"));
}

TEST_F(ChangeFeed, ReadsALargeChangeFromItsFileAndNoticesDamageThere) {
  const std::string value(2 << 20, 'v');
  const Outcome receipt =
      commit(Transaction::update_config(1, {.config = {.entries = {{"key", value}}}}));
  const std::string path = files_in("_tiltyard/changes", ".change").at(0);
  std::string bytes = contents_of(path);
  bytes[bytes.size() / 2] ^= 1;
  overwrite(path, bytes);
  Feed feed = table().feed(1);
  EXPECT_THAT(feed.next(), Fails(absl::StatusCode::kDataLoss, ".change"));
  EXPECT_FALSE(table().verify()->sound());

  bytes[bytes.size() / 2] ^= 1;
  overwrite(path, bytes);
  EXPECT_GT(next_entry(feed).steps.at(0).transaction.ByteSizeLong(), value.size());
  EXPECT_EQ(table().find(receipt.uuid).value()->operation, "UpdateConfig");
}

TEST_F(ChangeFeed, IsAnErrorUntilTheTableExists) {
  const Process early(folder_ / "other");
  Feed feed = early.table.feed();
  EXPECT_THAT(feed.next(std::chrono::hours(1)), Fails(absl::StatusCode::kNotFound, "no table"));
  EXPECT_FALSE(early.table.find("uuid").value().has_value());
  ASSERT_TRUE(early.table.commit(Transaction::create(tools::row_schema(), {})).committed());
  EXPECT_THAT(events_of(feed), ElementsAre("0@v1"));
}

TEST_F(ChangeFeed, EndsForGoodWhenItsTableIsDropped) {
  const Process reader(path_);
  Feed feed = reader.table.feed();
  EXPECT_THAT(events_of(feed), ElementsAre("0@v1"));
  stop();
  drop();
  EXPECT_TRUE(is_table_replaced(feed.next().status()));
  create();
  commit(append());
  EXPECT_TRUE(is_table_replaced(feed.next().status()));
  EXPECT_TRUE(is_table_replaced(reader.table.feed().next().status()));
  EXPECT_TRUE(is_table_replaced(reader.table.find("uuid").status()));
}

TEST_F(ChangeFeed, NoticesABackupThatWasPutBackInPlaceHoweverFarItHasCaughtUp) {
  for (const int commits : {0, 1, 2, 12}) {
    SCOPED_TRACE(commits);
    stop();
    std::filesystem::copy(at("_tiltyard/log"), folder_ / "backup");
    const Outcome undone = commit(append());
    stop();
    const Process reader(path_);
    Feed has_read = reader.table.feed(undone.offset);
    Feed has_waited = reader.table.feed(undone.offset + 1);
    EXPECT_EQ(events_of(has_read).size(), 1);
    EXPECT_THAT(events_of(has_waited), IsEmpty());

    std::filesystem::remove(manifest(undone.version));
    std::filesystem::remove_all(at("_tiltyard/log"));
    std::filesystem::rename(folder_ / "backup", at("_tiltyard/log"));
    for (int i = 0; i < commits; ++i) commit(append());
    stop();
    clean_up();
    EXPECT_TRUE(is_table_replaced(has_read.next().status()));
    EXPECT_TRUE(is_table_replaced(has_waited.next().status()));
  }
}

using Followers = LoggedTable;

/// A bound against hangs.
constexpr Duration kFollowerPatience = std::chrono::minutes(5);

std::uint64_t bytes_read_by_this_process() {
  std::ifstream counters("/proc/self/io");
  std::string name;
  std::uint64_t bytes = 0;
  counters >> name >> bytes;
  return bytes;
}

/// Asks as an event loop would, until there is an event or an error.
absl::StatusOr<FeedEvent> next_when_notified(Feed& feed) {
  while (true) {
    const auto ready = std::make_shared<std::promise<void>>();
    const std::future<void> notified = ready->get_future();
    auto event = feed.next_or_notify([ready] { ready->set_value(); });
    if (!event.ok()) return event.status();
    if (*event) return **event;
    if (notified.wait_for(kFollowerPatience) == std::future_status::timeout)
      return absl::DeadlineExceededError("it was never notified");
  }
}

/// Returns once the feed has taken a look of the table's tail for its own.
void join_tail(Feed& feed) {
  for (int i = 0; i < 2; ++i) EXPECT_FALSE(feed.next(std::chrono::nanoseconds(1)).value());
}

TEST_F(Followers, ReadEachVersionOnceBetweenThem) {
  constexpr std::size_t kFollowers = 32;
  constexpr std::size_t kCommits = 10;
  const std::string padding(10'000, 'p');
  const Table& followed = table();
  std::deque<std::latch> rounds;
  while (rounds.size() <= kCommits) rounds.emplace_back(kFollowers);
  std::vector<std::jthread> followers;
  followers.reserve(kFollowers);
  while (followers.size() < kFollowers) {
    followers.emplace_back([&] {
      Feed feed = followed.feed(1);
      join_tail(feed);
      rounds[0].count_down();
      for (std::size_t offset = 1; offset <= kCommits; ++offset) {
        EXPECT_EQ(next_entry(feed, Duration::max()).offset, offset);
        rounds[offset].count_down();
      }
    });
  }
  rounds[0].wait();
  const std::uint64_t before = bytes_read_by_this_process();
  for (std::size_t offset = 1; offset <= kCommits; ++offset) {
    commit(Transaction::append(1, {}).set_property("padding", padding));
    rounds[offset].wait();
  }
  // Each follower that read for itself would add one copy at least.
  const std::uint64_t copies = (bytes_read_by_this_process() - before) / padding.size() / kCommits;
  EXPECT_GE(copies, 1);
  EXPECT_LT(copies, kFollowers / 2);
}

TEST_F(Followers, AreWokenByACommitWithoutPolling) {
  io::Storage storage(1);
  const auto head = std::make_shared<actors::VisibleHead>();
  api::LogTail tail(storage.open(path_, {}).value(), head,
                    {.shortest = std::chrono::milliseconds(1),
                     .longest = std::chrono::hours(1),
                     .idle = std::chrono::hours(1)});
  const auto await = [&tail](std::optional<Version> known) {
    const auto woken = std::make_shared<std::promise<void>>();
    std::future<void> wake = woken->get_future();
    EXPECT_TRUE(
        tail.wait(&tail, {tail.looks_begun(), known, [woken] { woken->set_value(); }}).ok());
    return wake;
  };
  // Each look that finds nothing doubles the pause, so after these it is the longest.
  for (int look = 0; look < 30; ++look) await(std::nullopt).wait();

  const std::future<void> wake = await(table().version());
  commit(append());
  head->set({});
  ASSERT_EQ(wake.wait_for(kFollowerPatience), std::future_status::ready);
  EXPECT_EQ(tail.last_look().log->version(), table().version());
  EXPECT_EQ(tail.looks_begun(), 31);
}

TEST_F(Followers, LeaveATailThatEndsWithoutWaitingForTheStore) {
  io::Storage storage(1);
  const auto store = std::make_shared<ScriptedStore>(storage.open(path_, {}).value());
  std::promise<void> asked;
  std::once_flag once;
  store->set_script([&](const StoreCall& /*call*/) {
    std::call_once(once, [&asked] { asked.set_value(); });
    return ScriptedFault{.held = true};
  });
  auto tail = std::make_unique<api::LogTail>(store, std::make_shared<actors::VisibleHead>(),
                                             api::LogTail::Pace{});
  ASSERT_TRUE(tail->wait(&tail, {.wake = [] {}}).ok());
  asked.get_future().wait();

  const std::future<void> ended = std::async(std::launch::async, [&tail] { tail.reset(); });
  EXPECT_EQ(ended.wait_for(kFollowerPatience), std::future_status::ready);
  store->set_script(nullptr);
  store->release();
}

TEST_F(Followers, ThatPushEachOthersFramesOutOfTheCacheMissNothing) {
  constexpr std::uint64_t kCommits = 150;
  for (std::uint64_t offset = 1; offset <= kCommits; ++offset)
    commit(Transaction::append(1, {}).set_property("padding", std::string(50'000, 'p')));
  stop();
  std::vector<Feed> feeds;
  for (std::uint64_t offset = 1; offset <= kCommits; offset += 20)
    feeds.push_back(table().feed(offset));
  while (!feeds.empty()) {
    for (Feed& feed : feeds) {
      const std::uint64_t offset = feed.offset();
      const LogEntry entry = next_entry(feed);
      ASSERT_EQ(entry.offset, offset);
      ASSERT_EQ(entry.version, offset + 1);
    }
    std::erase_if(feeds, [](const Feed& feed) { return feed.offset() > kCommits; });
  }
}

TEST_F(Followers, SeeWhatOtherProcessesCommittedBeforeTheyGiveUp) {
  const Process reader(path_);
  Feed feed = reader.table.feed(1);
  for (std::uint64_t offset = 1; offset < 10; ++offset) {
    join_tail(feed);
    commit(append());
    EXPECT_EQ(next_entry(feed, std::chrono::nanoseconds(1)).offset, offset);
  }
}

TEST_F(Followers, WithoutAThreadAreNotifiedOfEveryWriter) {
  const Process reader(path_);
  Feed feed = reader.table.feed(1);
  join_tail(feed);
  commit(append());
  EXPECT_EQ(std::get<LogEntry>(next_when_notified(feed).value()).offset, 1);
  commit_as_lance();
  EXPECT_EQ(std::get<ForeignVersions>(next_when_notified(feed).value()), (ForeignVersions{3, 3}));
  ASSERT_TRUE(reader.table.commit(Transaction::append(1, {})).committed());
  EXPECT_EQ(std::get<LogEntry>(next_when_notified(feed).value()).offset, 2);
  stop();
  drop();
  EXPECT_TRUE(is_table_replaced(next_when_notified(feed).status()));
}

TEST_F(Followers, ThatFallBehindWhatTheTailKeepsMissNothing) {
  Feed quick = table().feed(1);
  Feed slow = table().feed(1);
  join_tail(quick);
  join_tail(slow);
  constexpr std::uint64_t kCommits = 100;
  for (std::uint64_t offset = 1; offset <= kCommits; ++offset) {
    commit(Transaction::append(1, {}).set_property("padding", std::string(50'000, 'p')));
    if (offset % 20 != 0) continue;
    while (quick.offset() <= offset) next_entry(quick, kFollowerPatience);
  }
  for (std::uint64_t offset = 1; offset <= kCommits; ++offset)
    ASSERT_EQ(next_entry(slow, kFollowerPatience).offset, offset);
}

TEST_F(Followers, TakeNothingFromATailThatIsOfAnotherTable) {
  const Process reader(path_);
  Feed old = reader.table.feed(1);
  join_tail(old);
  stop();
  drop();
  create();
  for (int i = 0; i < 3; ++i) commit(append());
  // Whatever this one is told, its waiting takes the tail as far into the new table as it can go.
  Feed young = reader.table.feed(4);
  for (int i = 0; i < 3; ++i) young.next(std::chrono::nanoseconds(1)).IgnoreError();
  EXPECT_TRUE(is_table_replaced(old.next(kFollowerPatience).status()));
}

using TornLog = LoggedTable;

TEST_F(TornLog, ACutAnywhereInTheLastFrameLosesNothingThatAManifestHolds) {
  stop();
  commit(Transaction::append(1, {}));
  commit(Transaction::append(2, {}));
  stop();
  const std::string last = segments().back();
  const std::string whole = contents_of(last);
  const std::size_t frame = core::parse_manifest_file(contents_of(manifest(3)))->prefix.size();
  std::filesystem::copy(path_, folder_ / "whole", std::filesystem::copy_options::recursive);
  const Process reader(path_);
  for (std::size_t size = whole.size() - frame; size < whole.size(); ++size) {
    SCOPED_TRACE(size);
    overwrite(last, whole.substr(0, size));
    commit(Transaction::append(3, {}));
    stop();
    clean_up();
    Feed feed = reader.table.feed();
    ASSERT_THAT(events_of(feed), ElementsAre("0@v1", "1@v2", "2@v3", "3@v4"));
    for (const std::string& path : segments()) std::filesystem::remove(path);
    std::filesystem::remove(manifest(4));
    std::filesystem::copy(
        folder_ / "whole", path_,
        std::filesystem::copy_options::recursive | std::filesystem::copy_options::skip_existing);
  }
}

TEST_F(TornLog, DamageAheadOfSoundFramesIsAnErrorWithItsFileAndPosition) {
  commit(append());
  stop();
  commit(append());
  stop();
  clean_up();
  const std::string path = segments().front();
  std::string bytes = contents_of(path);
  bytes[40] ^= 1;
  overwrite(path, bytes);

  const std::string where = path.substr(path.rfind('/')) + ": damage at byte 10";
  EXPECT_THAT(table().feed().next(), Fails(absl::StatusCode::kDataLoss, where));
  EXPECT_THAT(table().verify()->problems, ::testing::Contains(::testing::HasSubstr(where)));
  // A uuid that may be in there must not commit again.
  EXPECT_THAT(table().commit(append()), IsRefused(Outcome::Status::kFailed, where));
}

}  // namespace
}  // namespace tiltyard::testing
