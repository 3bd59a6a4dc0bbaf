#include "core/publish/lineage.h"

#include <cstdint>
#include <string>

#include <absl/strings/str_format.h>
#include <gmock/gmock.h>

#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

pb::DataFragment fragment_with_file(std::uint32_t id, const std::string& more = "") {
  return testing::from_text<pb::DataFragment>(
      absl::StrFormat("id: %d physical_rows: 2 files { path: '%d' } %s", id, id, more));
}

TableState state_with_fragments(std::uint32_t first, std::uint32_t last) {
  FragmentEdits edits;
  for (std::uint32_t id = first; id <= last; ++id) edits[id] = fragment_with_file(id);
  return {.fragments = FragmentList().edited(edits)};
}

TEST(InheritedFiles, AreThoseOfTheOldestAndNewestFragmentsThatAreKept) {
  const TableState head = state_with_fragments(0, 99);
  const auto ends = [&](const TableState& next) {
    return inherited_files(head, next, Sample::kEnds);
  };
  EXPECT_THAT(ends(state_with_fragments(0, 105)), ElementsAre("data/0", "data/99"));
  EXPECT_THAT(ends(state_with_fragments(70, 98)), ElementsAre("data/70"));
  EXPECT_THAT(ends(state_with_fragments(100, 105)), IsEmpty());
  EXPECT_THAT(ends(TableState()), IsEmpty());
}

TEST(InheritedFiles, LeaveOutWhatIsNewOrUnderAnotherBase) {
  const std::string kept =
      "files { path: 'far' base_id: 1 } deletion_file { read_version: 1 id: 7 }";
  const TableState head{.fragments = FragmentList().edited({{0, fragment_with_file(0, kept)}})};
  const TableState next{.fragments = head.fragments.edited(
                            {{0, fragment_with_file(0, kept + " files { path: 'new' }")}})};
  EXPECT_THAT(inherited_files(head, next, Sample::kEnds),
              ElementsAre("_deletions/0-1-7.arrow", "data/0"));
}

TEST(InheritedFiles, AreFewEvenInAWideSample) {
  const TableState head = state_with_fragments(0, 9999);
  const auto paths = inherited_files(head, head, Sample::kWide);
  EXPECT_EQ(paths.size(), 257);
  EXPECT_THAT(paths, ::testing::IsSupersetOf({"data/0", "data/9744", "data/9999"}));
}

TEST(LineageVerdict, AMissingParentAloneIsCleanup) {
  EXPECT_EQ(lineage_of({.ours_is_newest = true, .has_older_version = true}),
            LineageVerdict::kSameTable);
  EXPECT_EQ(lineage_of({.lacks_inherited_file = true, .lacks_own_transaction = true}),
            LineageVerdict::kSameTable);
}

TEST(LineageVerdict, OnlyANewestManifestThatCannotBeTheTrueHeadIsAnOrphan) {
  EXPECT_EQ(lineage_of({.ours_is_newest = true, .file_has_vanished = true}),
            LineageVerdict::kOrphan);
  EXPECT_EQ(
      lineage_of(
          {.ours_is_newest = true, .lacks_inherited_file = true, .lacks_own_transaction = true}),
      LineageVerdict::kOrphan);
  EXPECT_EQ(
      lineage_of({.identity_changed = true, .ours_is_newest = true, .has_older_version = true}),
      LineageVerdict::kOrphan);
  EXPECT_EQ(
      lineage_of({.identity_changed = true, .ours_is_newest = true, .lacks_own_transaction = true}),
      LineageVerdict::kOrphan);

  EXPECT_EQ(lineage_of({.identity_changed = true, .ours_is_newest = true}),
            LineageVerdict::kReplaced);
  EXPECT_EQ(
      lineage_of({.ours_is_newest = true, .lacks_inherited_file = true, .has_older_version = true}),
      LineageVerdict::kReplaced);
  EXPECT_EQ(lineage_of(
                {.ours_is_newest = true, .lacks_own_transaction = true, .has_older_version = true}),
            LineageVerdict::kReplaced);
  EXPECT_EQ(lineage_of({.identity_changed = true, .lacks_inherited_file = true}),
            LineageVerdict::kReplaced);
}

}  // namespace
}  // namespace tiltyard::core
