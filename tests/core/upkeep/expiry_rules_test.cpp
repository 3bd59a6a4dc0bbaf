// Which versions and files expiry keeps, and the files that it stores and reads.
#include <gmock/gmock.h>

#include "core/upkeep/expiry_state.h"
#include "core/upkeep/file_set.h"
#include "core/upkeep/lease.h"
#include "core/upkeep/refs.h"
#include "core/upkeep/retention.h"
#include "core/upkeep/survey.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard::testing {
namespace {

using absl::Hours;
using absl::Minutes;
using absl::Seconds;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr absl::Time kMidnight = absl::FromUnixSeconds(std::int64_t{20'000} * 86'400);

/// It was the head for one second, which ended `ended` after midnight.
pb::KeptVersion version_until(absl::Duration ended, std::uint64_t number = 1) {
  pb::KeptVersion version;
  version.set_version(number);
  version.set_began(absl::ToUnixMillis(kMidnight + ended - Seconds(1)));
  version.set_ended(absl::ToUnixMillis(kMidnight + ended));
  return version;
}

core::Retention retention_at(absl::Duration time) {
  return {.now = kMidnight + time, .barrier = 100};
}

TEST(Retention, ThinsToMinutesAndThenToHoursAndThenToNothing) {
  const pb::KeptVersion plain = version_until(Seconds(30));
  const pb::KeptVersion at_a_minute = version_until(Minutes(1));
  const pb::KeptVersion at_an_hour = version_until(Hours(1));
  pb::KeptVersion essential = plain;
  essential.set_essential(true);
  const auto expired_at = [&](absl::Duration time) {
    std::vector<bool> expired;
    for (const pb::KeptVersion& version : {plain, at_a_minute, at_an_hour, essential})
      expired.push_back(retention_at(time).expires(version));
    return expired;
  };
  EXPECT_THAT(expired_at(Minutes(10)), ElementsAre(false, false, false, false));
  EXPECT_THAT(expired_at(Hours(23)), ElementsAre(true, false, false, false));
  EXPECT_THAT(expired_at(Hours(7 * 24)), ElementsAre(true, true, false, false));
  EXPECT_THAT(expired_at(Hours(8 * 24)), ElementsAre(true, true, true, true));
}

TEST(Retention, KeepsWhatIsPinnedOrHasNoBarrierAboveIt) {
  core::Retention retention = retention_at(Hours(1000));
  retention.pinned = {7};
  EXPECT_FALSE(retention.expires(version_until(Seconds(30), 7)));
  EXPECT_FALSE(retention.expires(version_until(Seconds(30), 100)));
  EXPECT_TRUE(retention.expires(version_until(Seconds(30), 99)));
  retention.settings.keep_all_for = absl::InfiniteDuration();
  EXPECT_FALSE(retention.expires(version_until(Seconds(30), 99)));
}

TEST(Retention, GivesOnlyABusyTableABarrierForThinning) {
  const auto wait_for_barrier = [](std::uint64_t versions, absl::Duration span) {
    pb::Manifest head;
    head.set_version(1 + versions);
    head.mutable_timestamp()->set_seconds(absl::ToUnixSeconds(kMidnight + span));
    return retention_at(span).barrier_due(version_until({}), head) - kMidnight;
  };
  EXPECT_EQ(wait_for_barrier(15, Seconds(1)), Hours(7 * 24));
  EXPECT_EQ(wait_for_barrier(16, Minutes(8)), Minutes(10));
  EXPECT_EQ(wait_for_barrier(999, Hours(24)), Hours(7 * 24));
  EXPECT_EQ(wait_for_barrier(1000, Hours(24)), Minutes(10));
}

TEST(Survey, CallsEssentialWhatAStaleAppendOrIndexBuildMustSee) {
  const auto is_essential = [](const std::string& operation, const std::string& frame = "") {
    return core::is_essential(
        {.transaction = from_text<pb::Transaction>(operation), .prefix = frame});
  };
  const std::string barrier =
      R"(merge {} transaction_properties { key: "tiltyard.upkeep" value: "barrier" })";
  for (const char* operation :
       {"overwrite {}", "restore {}", "project {}", "merge {}", "data_replacement {}",
        "data_overlay {}", "update { update_mode: REWRITE_COLUMNS }",
        "update { fields_modified: 1 }", ""})
    EXPECT_TRUE(is_essential(operation)) << operation;
  for (const char* operation : {"append {}", "deletion {}", "update {}", "rewrite {}"})
    EXPECT_FALSE(is_essential(operation)) << operation;
  EXPECT_TRUE(is_essential(barrier));
  EXPECT_FALSE(is_essential(barrier, "a frame"));
}

TEST(ExpiryState, PassesAnAnchorsPlaceOnWhileAnOlderVersionStays) {
  auto state = from_text<pb::ExpiryState>(
      "frontier: 9 survey { anchors: 5 } kept { version: 1 } kept { version: 3 } kept { version: 5 "
      "} kept { version: 7 }");
  core::drop_kept_versions({5}, state);
  EXPECT_THAT(state.survey().anchors(), ElementsAre(1, 3, 7));
  core::drop_kept_versions({3, 7}, state);
  EXPECT_THAT(state.survey().anchors(), ElementsAre(1, 9));
  EXPECT_TRUE(core::has_expired(state, 3));
  core::keep_after_all(3, state);
  EXPECT_FALSE(core::has_expired(state, 3));
  core::drop_kept_versions({1, 3}, state);
  EXPECT_THAT(state.survey().anchors(), ElementsAre(9));
}

TEST(ExpiryState, KeepsARewriteUntilALaterOneReachesAsFarBack) {
  pb::ExpiryState state;
  for (const char* version : {"first_rewritten: 0", "first_rewritten: 40", "",
                              "first_rewritten: 50", "first_rewritten: 40", "first_rewritten: 60"})
    core::add_kept_version(from_text<pb::KeptVersion>(version), state);
  std::vector<bool> is_kept;
  for (const pb::KeptVersion& kept : state.kept()) is_kept.push_back(kept.has_first_rewritten());
  EXPECT_THAT(is_kept, ElementsAre(true, false, false, false, true, true));
}

TEST(ExpiryState, WithAnyByteChangedOrCutOffIsRefused) {
  const std::string sound =
      core::encode_expiry_file(from_text<pb::ExpiryState>("frontier: 9 kept { version: 1 }"));
  pb::ExpiryState state;
  ASSERT_THAT(core::decode_expiry_file(sound, state), IsOk());
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string changed = sound;
    changed[at] ^= 1;
    EXPECT_FALSE(core::decode_expiry_file(changed, state).ok()) << at;
    EXPECT_FALSE(core::decode_expiry_file(sound.substr(0, at), state).ok()) << at;
  }
}

core::TableState state_with(const std::string& fragment, const std::string& header = "") {
  return {.header = from_text<pb::Manifest>(header),
          .fragments = core::FragmentList().edited({{0, from_text<pb::DataFragment>(fragment)}})};
}

TEST(FileSet, NeverHoldsAFileThatIsNotTheTablesToRemove) {
  core::FileSet files;
  files.add_files_of(
      state_with(R"(files { path: "own.lance" } files { path: "based.lance" base_id: 1 }
                                   files { path: "../up.lance" } files { path: "a#b.lance" }
                                   deletion_file { id: 3 base_id: 1 } external_row_ids { path: "ids.lance" })",
                 R"(transaction_file: "../../x.txn")"),
      {});
  for (const char* path :
       {"_versions/1.manifest", "data/deep/a.lance", "_indices/", "_indices/short/a", "data/"})
    files.add(path);
  EXPECT_THAT(files.paths(), ElementsAre("data/own.lance"));

  // A base may be this very table.
  files.spare_files_of(state_with(R"(files { path: "own.lance" base_id: 2 })"));
  EXPECT_THAT(files.paths(), IsEmpty());
}

TEST(FileSet, LeavesOutTheDataOfATableWithBlobFiles) {
  core::FileSet files;
  files.add_files_of(
      state_with(
          R"(files { path: "a.lance" } deletion_file { file_type: BITMAP read_version: 2 id: 3 })",
          R"(fields { logical_type: "struct" metadata { key: "ARROW:extension:name" value: "lance.blob.v2" } })"),
      {});
  EXPECT_THAT(files.paths(), ElementsAre("_deletions/0-2-3.bin"));
}

TEST(Refs, KeepVersionsOfTheMainBranchOnly) {
  const core::RefFiles branches = {{"a%2Fb.json", R"({"parentBranch":null,"parentVersion":4})"},
                                   {"c.json", R"({"parentBranch":"a/b","parentVersion":6})"}};
  const core::RefFiles tags = {{"x.json", R"({"version":2})"},
                               {"y.json", R"({"branch":"c","version":7})"}};
  EXPECT_THAT(core::referenced_versions(tags, branches).value(), ElementsAre(2, 4));
  for (const char* text :
       {"", "[]", R"({"version":"2"})", R"({"version":-2})", R"({"branch":1,"version":2})"})
    EXPECT_THAT(core::referenced_versions({{"x.json", text}}, {}),
                Fails(absl::StatusCode::kDataLoss, "x.json"));
}

TEST(LeaseFiles, HaveOneSpellingOfEachId) {
  const core::LeaseFile lease{{.version = 7, .held_below = 3, .nonce = 255},
                              absl::FromUnixMillis(1234)};
  EXPECT_EQ(lease.path(), "_tiltyard/leases/7-3-00000000000000ff.1234.lease1");
  EXPECT_EQ(core::LeaseFile::parse("7-3-00000000000000ff.1234.lease1").value().path(),
            lease.path());
  for (const char* text : {"", "7-3-ff", "07-3-00000000000000ff", "7-3-00000000000000ff/..",
                           "../7-3-00000000000000ff"})
    EXPECT_EQ(core::LeaseId::parse(text), std::nullopt) << text;
}

}  // namespace
}  // namespace tiltyard::testing
