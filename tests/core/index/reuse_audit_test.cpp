// Finding the segments that a reuse record misleads, whoever wrote the record.
#include <map>

#include "api/indices/conversions.h"
#include "core/verify/reuse_checks.h"
#include "tests/core/index/index_fixture.h"

namespace tiltyard::indices {
namespace {

/// Fragments 1 and 2 became 5 in version 2, and fragment 0 stayed.
class ReuseAudits : public ::testing::Test {
 protected:
  using Lists = std::map<std::uint64_t, IndexList>;

  static IndexList covering(const FragmentIds& ids) { return {segment("i", {1}, ids, "BTree")}; }

  core::Findings audit(const FragmentIds& covered, const Lists& lists) const {
    TableVersion table = table_of({0}, covering(covered));
    *table.manifest.add_fragments() = compacted;
    table.indices.insert(table.indices.end(), others.begin(), others.end());
    const core::StatePtr state = state_of(&table).value();
    core::Findings findings;
    core::ReuseAudit(*state, history).report(lists, findings);
    return findings;
  }

  pb::ReuseHistory history = legacy_history({record({{1, 2}, {2, 2}}, {{5, 4}})});
  Fragment compacted = whole_fragment(5, "f5");
  IndexList others;
};

TEST_F(ReuseAudits, ASegmentThatLostItsFragmentsToTheRecordIsMisled) {
  EXPECT_THAT(audit({0}, {{1, covering({0, 1, 2})}, {2, covering({0})}}).problems(),
              ElementsAre(::testing::AllOf(HasSubstr("fragments {5}"), HasSubstr("build"))));
  EXPECT_THAT(audit({0, 1}, {}).problems(), ElementsAre(HasSubstr("fragments {5}")));
}

TEST_F(ReuseAudits, OneThatFollowedOrNeverHeldThemIsNot) {
  for (const core::Findings& findings :
       {audit({0, 1, 2}, {}), audit({0, 5}, {}), audit({}, {}),
        audit({0}, {{1, covering({0})}, {2, covering({0})}}),
        audit({0}, {{1, covering({0, 1, 2})}, {2, covering({0, 1, 2})}})}) {
    EXPECT_THAT(findings.problems(), IsEmpty());
    EXPECT_THAT(findings.notes(), IsEmpty());
  }
}

TEST_F(ReuseAudits, AfterCleanupItGoesByWhatExistedWhenTheSegmentWasBuilt) {
  EXPECT_THAT(audit({0}, {}).problems(), IsEmpty());
  EXPECT_THAT(audit({0}, {}).notes(), ElementsAre(HasSubstr("not checked")));
  EXPECT_THAT(audit({0, 3}, {}).problems(), ElementsAre(HasSubstr("fragments {5}")));

  others = {segment("i/2", {1}, {{1, 2}})};
  EXPECT_THAT(audit({0, 3}, {}).problems(), IsEmpty());
  others = {segment("follower", {0}, {{0, 1, 2}})};
  EXPECT_THAT(audit({0}, {}).problems(), ElementsAre(HasSubstr("fragments {5}")));
  *compacted.add_files() = data_file("column", {1});
  EXPECT_THAT(audit({0}, {}).problems(), IsEmpty());
}

}  // namespace
}  // namespace tiltyard::indices
