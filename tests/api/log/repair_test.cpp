#include "tiltyard/repair.h"

#include <map>

#include <absl/strings/match.h>

#include "core/log/frame.h"
#include "core/log/marker.h"
#include "core/log/segment.h"
#include "io/async/block_on.h"
#include "io/store/storage.h"
#include "io/table/repair/repair.h"
#include "tests/api/log/logged_table.h"
#include "tests/support/scripted_store.h"

namespace tiltyard::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Loss = Repair::Loss;
using Resubmission = Repair::Loss::Resubmission;

MATCHER_P(NamesFileAndRemedy, path, "") {
  const std::string file = std::filesystem::path(path).filename();
  return absl::StrContains(arg, file) && absl::StrContains(arg, "`tiltyard repair`");
}

/// Versions 2 to 4 have the keys "2" to "4", at offsets 1 to 3, in one segment. Version 5, at
/// offset 4, is in a third.
class Repairing : public LoggedTable {
 protected:
  Repairing() {
    stop();
    // The segment is made by hand, since the archiver's would depend on timing.
    crash_after([&] {
      for (const char* key : {"2", "3", "4"}) commit(keyed(key));
    });
    std::vector<core::FrameView> views;
    const std::vector<std::string> manifests = {contents_of(manifest(2)), contents_of(manifest(3)),
                                                contents_of(manifest(4))};
    views.reserve(manifests.size());
    for (const std::string& bytes : manifests) views.push_back(core::expect_frame(bytes).value());
    const core::Segment segment = core::encode_segment(views).value();
    segment_ = at(segment.name.path());
    overwrite(segment_, segment.bytes);
    commit(keyed("5"));
    stop();
  }

  Transaction keyed(const std::string& key) { return append().set_key(key); }

  /// Flips a bit of the first `text` in the file.
  static void flip(const std::string& path, const std::string& text, std::size_t at = 0) {
    std::string bytes = contents_of(path);
    bytes.at(bytes.find(text) + at) ^= 1;
    overwrite(path, bytes);
  }

  std::map<std::string, std::string> all_files() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      if (entry.is_regular_file()) files[entry.path()] = contents_of(entry.path());
    }
    return files;
  }

  std::string error_on_opening() const {
    return std::string(Coordinator::start().value().open(path_).status().message());
  }

  /// Plans and repairs, and checks all that every repair promises. No coordinator may be writing.
  Repair repair_damage_in(const std::string& path) {
    const auto before = all_files();
    const Repair planned = plan_repair(path_).value();
    EXPECT_EQ(all_files(), before);
    const Repair done = repair(path_, {.sync = false}).value();
    EXPECT_EQ(done.forgotten, planned.forgotten);
    EXPECT_EQ(done.new_version, planned.new_version);
    EXPECT_THAT(done.damage,
                Contains(::testing::Field(&Repair::Damage::path, path.substr(path_.size() + 1))));
    if (const auto damaged = before.find(path); damaged != before.end()) {
      EXPECT_THAT(all_files(), Contains(::testing::Pair(HasSubstr("/damaged/"), damaged->second)));
    }
    EXPECT_THAT(plan_repair(path_)->damage, IsEmpty());
    const Verification found = Process(path_).table.verify().value();
    EXPECT_THAT(found.problems, IsEmpty());
    EXPECT_THAT(found.notes, Contains(HasSubstr("a repair has set")));
    return done;
  }

  /// Sends each key again, with new rows and the newest read version.
  std::vector<std::string> answers_to_old_keys() {
    std::vector<std::string> answers;
    EXPECT_THAT(table().refresh(), IsOk());
    for (const char* key : {"2", "3", "4", "5"}) {
      const Outcome outcome = table().commit(keyed(key));
      answers.emplace_back(outcome.duplicate ? "duplicate" : to_string(outcome.status));
    }
    return answers;
  }

  /// Stock Lance commits a version in which the marker reads `text`.
  void set_marker_as_lance(const std::string& text) const {
    commit_as_lance();
    const std::string head = files_in("_versions", ".manifest").front();
    const core::ManifestFile file = core::parse_manifest_file(contents_of(head)).value();
    core::TableState state = *file.state;
    (*state.header.mutable_table_metadata())[core::kMarkerKey] = text;
    overwrite(head,
              core::join(core::encode_manifest_file(state, core::encode(*file.transaction), "")));
  }

  std::string segment_;
};

const auto kAllDuplicates = ::testing::Each("duplicate");
const auto kOnlyThreeIsUnknown = ElementsAre("duplicate", "unknown", "duplicate", "duplicate");

TEST_F(Repairing, ASoundTableIsLeftAlone) {
  crash_after([&] { commit(append()); });
  commit_as_lance(/*restored=*/2);
  const auto before = all_files();
  EXPECT_THAT(repair(path_)->damage, IsEmpty());
  EXPECT_EQ(all_files(), before);
  EXPECT_THAT(repair(folder_ / "misspelt"), Fails(absl::StatusCode::kNotFound, "misspelt"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "misspelt"));
}

TEST_F(Repairing, AFrameThatAManifestStillHoldsIsPutBack) {
  flip(segment_, uuid_for_key("3"));
  EXPECT_THAT(table().commit(append()).message, NamesFileAndRemedy(segment_));
  EXPECT_THAT(table().verify()->problems, Contains(NamesFileAndRemedy(segment_)));
  EXPECT_THAT(repair_damage_in(segment_).forgotten, IsEmpty());
  EXPECT_THAT(answers_to_old_keys(), kAllDuplicates);
  EXPECT_THAT(events_from(0), ElementsAre("0@v1", "1@v2", "2@v3", "3@v4", "4@v5"));
}

TEST_F(Repairing, AForgottenKeyIsUnknownHoweverItIsStaged) {
  clean_up();
  flip(segment_, uuid_for_key("3"));
  EXPECT_EQ(table().commit(append()).status, Outcome::Status::kFailed);
  EXPECT_THAT(repair_damage_in(segment_).forgotten,
              ElementsAre(Loss{2, 3, 3, 3, Resubmission::kUnknown}));
  for (int restarts = 0; restarts < 2; ++restarts, stop()) {
    EXPECT_EQ(commit(append()).offset, 5 + restarts);
    EXPECT_THAT(answers_to_old_keys(), kOnlyThreeIsUnknown);
  }
  EXPECT_THAT(table().find(uuid_for_key("3")), Fails(absl::StatusCode::kUnknown, "gap"));
  EXPECT_THAT(events_from(1), ElementsAre("1@v2", "gap 2-2", "3@v4", "4@v5", "5@v6", "6@v7"));
}

TEST_F(Repairing, ACoordinatorAndAFeedThatNeverMetTheDamageNoticeTheRepair) {
  clean_up();
  const Process reader(path_);
  Feed feed = reader.table.feed(5);
  EXPECT_THAT(events_of(feed), IsEmpty());
  EXPECT_TRUE(table().commit(keyed("3")).duplicate);
  overwrite(segment_, "");
  EXPECT_THAT(repair_damage_in(segment_).forgotten,
              ElementsAre(Loss{1, 4, 2, 4, Resubmission::kMayCommitAgain}));
  const Outcome again = table().commit(keyed("3").set_read_version(2));
  EXPECT_THAT(again, IsRefused(Outcome::Status::kUnknown, "may have committed"));
  commit(append());
  EXPECT_THAT(events_of(feed), ElementsAre("5@v6"));
}

TEST_F(Repairing, TheNewestSegmentKeepsTheTableFromOpening) {
  commit_as_lance();
  clean_up();
  const std::string newest = segments().back();
  flip(newest, uuid_for_key("5"));
  EXPECT_THAT(error_on_opening(), NamesFileAndRemedy(newest));
  EXPECT_THAT(repair_damage_in(newest).forgotten,
              ElementsAre(Loss{4, 5, 5, 5, Resubmission::kUnknown}));
  EXPECT_EQ(table().commit(keyed("5")).status, Outcome::Status::kUnknown);
  EXPECT_EQ(commit(append()).offset, 5);
}

TEST_F(Repairing, OffsetsThatOnlyADamagedSegmentShowedAreNotIssuedAgain) {
  commit_as_lance(/*restored=*/1);
  clean_up();
  flip(segments().back(), uuid_for_key("5"));
  EXPECT_EQ(repair_damage_in(segments().back()).new_version, 7);
  EXPECT_EQ(commit(append()).offset, 5);
  EXPECT_THAT(table().verify()->problems, IsEmpty());
}

TEST_F(Repairing, ASegmentThatWasRemovedIsWrittenAgain) {
  std::filesystem::remove(segment_);
  EXPECT_THAT(repair(path_)->damage.at(0).fault, HasSubstr("offsets 1 to 3"));
  EXPECT_THAT(answers_to_old_keys(), kAllDuplicates);
}

TEST_F(Repairing, AnIndexIsBuiltAgainAndRecognizesTheUuidsOfAWipedSegment) {
  commit(keyed("large").set_property("padding", std::string(100'000, 'p')));
  stop();
  commit(append());
  stop();
  clean_up();
  const std::string index = files_in("_tiltyard/log", ".index1").at(0);
  const std::string sound = contents_of(index);
  for (const std::size_t at : {std::size_t{0}, sound.size() - 1}) {
    flip(index, "", at);
    EXPECT_THAT(repair_damage_in(index).forgotten, IsEmpty());
    EXPECT_EQ(contents_of(index), sound);
  }

  const std::string large = std::filesystem::path(index).replace_extension(".log");
  overwrite(large, "");
  EXPECT_THAT(repair_damage_in(large).forgotten,
              ElementsAre(Loss{5, 6, 6, 6, Resubmission::kUnknown}));
  EXPECT_EQ(table().commit(keyed("large")).status, Outcome::Status::kUnknown);
}

TEST_F(Repairing, TheFileOfLostUuidsCanBeDamagedToo) {
  clean_up();
  flip(segment_, uuid_for_key("3"));
  ASSERT_THAT(repair(path_), IsOk());
  const std::string lost = files_in("_tiltyard/log", ".lost1").at(0);
  flip(lost, "");
  EXPECT_THAT(error_on_opening(), NamesFileAndRemedy(lost));
  repair_damage_in(lost);
  EXPECT_THAT(answers_to_old_keys(), kOnlyThreeIsUnknown);
}

TEST_F(Repairing, AnIdentityKeepsItsUuidForCoordinatorsThatAreRunning) {
  const std::string path = at("_tiltyard/identity");
  const std::string identity = contents_of(path);
  table();
  flip(path, "\n");
  EXPECT_THAT(error_on_opening(), NamesFileAndRemedy(path));
  repair_damage_in(path);
  EXPECT_EQ(contents_of(path), identity);
  commit(append());

  stop();
  overwrite(path, "");
  repair_damage_in(path);
  EXPECT_THAT(answers_to_old_keys(), kAllDuplicates);
}

TEST_F(Repairing, AChangeFileCostsOnlyItsEntryInTheFeed) {
  for (const bool missing : {false, true}) {
    const Transaction large = Transaction::update_config(
        table().version(), {.config = {.entries = {{"key", std::string(2 << 20, 'v')}}}});
    const Outcome first = commit(large);
    stop();
    const std::string path = files_in("_tiltyard/changes", ".change").at(0);
    flip(path, "vvv");
    if (missing) std::filesystem::remove(path);
    Feed feed = table().feed(first.offset);
    EXPECT_THAT(feed.next().status().message(), NamesFileAndRemedy(path));

    EXPECT_THAT(repair_damage_in(path).forgotten,
                ElementsAre(Loss{first.offset, first.offset + 1, first.version, first.version,
                                 Resubmission::kDuplicate}));
    EXPECT_EQ(std::get<LogGap>(*feed.next().value()), (LogGap{first.offset, first.offset + 1}));
    EXPECT_THAT(table().commit(large), RepeatsReceipt(first));
    EXPECT_EQ(table().find(first.uuid).value()->version, first.version);
  }
}

TEST_F(Repairing, AFrameInTheHeadIsLeftBehindByANewVersion) {
  table();
  flip(manifest(5), uuid_for_key("5"));
  EXPECT_THAT(error_on_opening(), NamesFileAndRemedy(manifest(5)));
  const Repair done = repair_damage_in(manifest(5));
  EXPECT_THAT(done.forgotten, IsEmpty());
  EXPECT_EQ(done.new_version, 6);
  EXPECT_THAT(answers_to_old_keys(), kAllDuplicates);
  EXPECT_EQ(commit(append()).version, 7);
  EXPECT_EQ(row_count(), 9);
}

TEST_F(Repairing, AFrameThatWasNeverArchivedIsLostAndThoseBeforeItAreNot) {
  crash_after([&] {
    for (const char* key : {"6", "7", "8"}) commit(keyed(key));
  });
  flip(manifest(7), uuid_for_key("7"));
  EXPECT_THAT(table().verify()->problems, Contains(NamesFileAndRemedy(manifest(7))));
  stop();
  const Repair done = repair_damage_in(manifest(7));
  EXPECT_THAT(done.forgotten, ElementsAre(Loss{6, 7, 7, 7, Resubmission::kUnknown}));
  EXPECT_EQ(done.new_version, 0);
  EXPECT_TRUE(table().commit(keyed("6")).duplicate);
  EXPECT_EQ(table().commit(keyed("7")).status, Outcome::Status::kUnknown);
}

TEST_F(Repairing, AnyFlippedBitOfAMarkerIsMendedFromItsFrame) {
  crash_after([&] { commit(keyed("6")); });
  const std::string head = contents_of(manifest(6));
  const std::size_t key = head.rfind(core::kMarkerKey);
  const std::size_t value = head.find("1 6 ", key);
  for (const std::size_t at : {key, value, value + 2, value + 4, value + 41, value + 43}) {
    for (int bit = 0; bit < 7; ++bit) {
      std::string damaged = head;
      damaged[at] = static_cast<char>(damaged[at] ^ (1 << bit));
      overwrite(manifest(6), damaged);
      ASSERT_THAT(error_on_opening(), NamesFileAndRemedy(manifest(6))) << at - key << " " << bit;
    }
  }
  EXPECT_THAT(repair_damage_in(manifest(6)).forgotten, IsEmpty());
  EXPECT_TRUE(table().commit(keyed("6")).duplicate);
  EXPECT_EQ(commit(append()).offset, 6);
}

TEST_F(Repairing, AMarkerThatAnotherWriterChangedIsPutRight) {
  std::uint64_t offset = 5;
  for (const char* text :
       {"garbage", "1 5 g 18446744073709551615 0", "1 5 g 5 18446744073709551615"}) {
    set_marker_as_lance(text);
    commit_as_lance();
    const std::string head = files_in("_versions", ".manifest").front();
    EXPECT_THAT(error_on_opening(), NamesFileAndRemedy(head));
    EXPECT_THAT(repair_damage_in(head).forgotten, IsEmpty());
    const Outcome next = commit(append());
    EXPECT_EQ(next.offset, offset++);
    EXPECT_EQ(next.epoch, 0);
    stop();
  }
}

TEST_F(Repairing, SoIsOneThatOnlyTheLogShowsToBeWrong) {
  set_marker_as_lance("1 5 another 5 0");
  EXPECT_THAT(error_on_opening(), HasSubstr("`tiltyard repair`"));
  EXPECT_EQ(repair(path_)->new_version, 7);
  EXPECT_THAT(answers_to_old_keys(), kAllDuplicates);
  EXPECT_THAT(table().verify()->problems, IsEmpty());
}

TEST_F(Repairing, ALogThatOutlivedABackupsReturnLosesWhatTheTableLacks) {
  for (const std::uint64_t version : {4, 5}) std::filesystem::remove(manifest(version));
  EXPECT_THAT(repair_damage_in(segment_).forgotten,
              ElementsAre(Loss{3, 5, 4, 5, Resubmission::kUndone}));
  EXPECT_THAT(answers_to_old_keys(),
              ElementsAre("duplicate", "duplicate", "committed", "committed"));
  EXPECT_THAT(events_from(2), ElementsAre("2@v3", "3@v4", "4@v5"));
}

TEST_F(Repairing, EvenOnceLanceHasTakenThoseVersionsAgain) {
  for (const std::uint64_t version : {3, 4, 5}) std::filesystem::remove(manifest(version));
  for (int i = 0; i < 3; ++i) commit_as_lance();
  EXPECT_THAT(plan_repair(path_)->forgotten, ElementsAre(Loss{2, 5, 3, 5, Resubmission::kUndone}));
  // Version 3 might now have been ours, and version 4 a Restore of version 2.
  clean_up();
  EXPECT_THAT(repair_damage_in(segment_).forgotten,
              ElementsAre(Loss{2, 3, 3, 3, Resubmission::kUnknown},
                          Loss{3, 5, 4, 5, Resubmission::kUndone}));
  EXPECT_THAT(answers_to_old_keys(), ElementsAre("duplicate", "unknown", "committed", "committed"));
}

TEST_F(Repairing, AMarkerThatWasLostIsNotTakenForABackup) {
  commit_as_lance();
  flip(manifest(6), core::kMarkerKey);
  const Repair done = repair(path_).value();
  EXPECT_THAT(done.forgotten, IsEmpty());
  EXPECT_EQ(done.new_version, 7);
  EXPECT_THAT(answers_to_old_keys(), kAllDuplicates);
}

TEST_F(Repairing, AManifestThatLanceCannotReadIsNotOursToRepair) {
  commit_as_lance();
  overwrite(manifest(6), "");
  const auto before = all_files();
  EXPECT_THAT(repair(path_), Fails(absl::StatusCode::kDataLoss, "move it out of _versions/"));
  EXPECT_EQ(all_files(), before);
}

TEST_F(Repairing, AStrayThatTakesTheHeadsNameMeanwhileIsNotArchived) {
  crash_after([&] { commit(keyed("stray")); });
  const std::string stray = contents_of(manifest(6));
  std::filesystem::remove(manifest(6));
  commit_as_lance();
  flip(segment_, uuid_for_key("3"));

  io::Storage storage(1);
  const auto store = std::make_shared<ScriptedStore>(storage.open(path_, {.sync = false}).value());
  store->set_script([&](const StoreCall& call) {
    if (call.touches(core::manifest_path(6, core::Naming::kV2)) &&
        !std::filesystem::exists(manifest(7))) {
      commit_as_lance();
      overwrite(manifest(6), stray);
    }
    return std::optional<ScriptedFault>();
  });
  const io::RepairSettings settings{.apply = true, .seed = "seed"};
  ASSERT_THAT(io::block_on(
                  store, [&](const io::Files& files) { return io::repair_table(files, settings); }),
              IsOk());

  ASSERT_EQ(contents_of(manifest(6)), stray);
  const Outcome outcome = commit(keyed("stray"));
  EXPECT_FALSE(outcome.duplicate);
  EXPECT_EQ(outcome.version, 8);
}

TEST_F(Repairing, ASegmentThatACoordinatorTakesForMergedAwayIsKept) {
  const std::string second = contents_of(manifest(2));
  const std::vector views = {core::expect_frame(second).value()};
  const core::Segment covered = core::encode_segment(views).value();
  overwrite(at(covered.name.path()), covered.bytes);
  for (const std::uint64_t version : {2, 3, 4}) std::filesystem::remove(manifest(version));
  flip(segment_, uuid_for_key("3"));

  io::Storage storage(1);
  const auto store = std::make_shared<ScriptedStore>(storage.open(path_, {.sync = false}).value());
  store->set_script([&](const StoreCall& call) {
    // A coordinator goes by names, so it removes what the damaged segment seems to hold.
    if (call.kind == StoreCall::Kind::kRemove) std::filesystem::remove(at(covered.name.path()));
    return std::optional<ScriptedFault>();
  });
  const io::RepairSettings settings{.apply = true, .seed = "seed"};
  ASSERT_THAT(io::block_on(
                  store, [&](const io::Files& files) { return io::repair_table(files, settings); }),
              IsOk());
  EXPECT_THAT(answers_to_old_keys(), kOnlyThreeIsUnknown);
}

TEST_F(Repairing, ItCanStopAtAnyWriteAndNoKeyEverCommitsTwice) {
  for (const std::uint64_t version : {2, 3, 4}) std::filesystem::remove(manifest(version));
  flip(segment_, uuid_for_key("3"));
  flip(segments().back(), uuid_for_key("5"));
  flip(manifest(5), std::string(core::kMarkerKey) + "\x12", 14);
  std::filesystem::rename(path_, folder_ / "damaged");

  bool finished = false;
  int stops = 0;
  for (; !finished; ++stops) {
    SCOPED_TRACE(stops);
    stop();
    std::filesystem::remove_all(path_);
    std::filesystem::copy(folder_ / "damaged", path_, std::filesystem::copy_options::recursive);
    io::Storage storage(1);
    const auto store =
        std::make_shared<ScriptedStore>(storage.open(path_, {.sync = false}).value());
    store->set_script([writes = 0, stops](const StoreCall& call) mutable {
      using enum StoreCall::Kind;
      const bool changes = call.kind == kCreate || call.kind == kWrite || call.kind == kRemove;
      return changes && writes++ >= stops
                 ? std::optional(ScriptedFault{absl::UnavailableError("crash")})
                 : std::nullopt;
    });
    const io::RepairSettings settings{.apply = true, .seed = "seed"};
    finished = io::block_on(store, [&](const io::Files& files) {
                 return io::repair_table(files, settings);
               }).ok();

    if (error_on_opening().empty()) {
      EXPECT_THAT(answers_to_old_keys(), Not(Contains("committed")));
      stop();
    }
    ASSERT_THAT(repair(path_, {.sync = false}), IsOk());
    EXPECT_THAT(answers_to_old_keys(), kOnlyThreeIsUnknown);
    EXPECT_EQ(commit(append()).offset, 5);
    EXPECT_THAT(table().verify()->problems, IsEmpty());
  }
  EXPECT_GT(stops, 8);
}

}  // namespace
}  // namespace tiltyard::testing
