// What a compaction's submitter and the embedder are told, through the public API.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/scenarios/table_fixture.h"

namespace tiltyard {
namespace {

class Compaction : public Scenario {
 protected:
  /// Copies a fragment of version 1.
  RewriteGroup copy_of(std::uint32_t id) const {
    return {{table.snapshot_at(1)->fragment(id).value()},
            {write(tools::numbered_rows(std::int64_t{10} * id, 10))}};
  }

  static Transaction in_order(std::vector<RewriteGroup> groups, Version read = 1) {
    Transaction rewrite = Transaction::rewrite(read, std::move(groups));
    rewrite.intent().keeps_row_order = true;
    return rewrite;
  }
};

TEST_P(Compaction, ADefeatedOneNamesItsUnusedFiles) {
  const std::vector<RewriteGroup> groups = {copy_of(0), copy_of(1)};
  ASSERT_THAT(table.commit(in_order({copy_of(0)})), IsCommitted());
  const Outcome outcome = table.commit(in_order(groups));
  EXPECT_THAT(outcome, MustBeRedone());
  EXPECT_THAT(outcome.unused_files, ::testing::UnorderedElementsAre(
                                        "data/" + groups[0].new_fragments[0].files(0).path(),
                                        "data/" + groups[1].new_fragments[0].files(0).path()));
}

TEST_P(Compaction, LostCoverageReachesTheLogSink) {
  const IndexSegment zones{.uuid = uuid_for_key("zones"),
                           .name = "zones",
                           .field_ids = {0},
                           .fragment_ids = {0, 1},
                           .details_type = "/lance.table.ZoneMapIndexDetails"};
  const auto index_folder = std::filesystem::path(folder.path()) / "_indices" / zones.uuid;
  std::filesystem::create_directories(index_folder);
  std::ofstream(index_folder / "zonemap.lance") << "never read";
  ASSERT_THAT(table.commit(Transaction::create_index(1, {zones})), IsCommitted());

  std::vector<std::string> logged;
  Outcome outcome;
  {
    const auto sink = [&logged](Severity severity, std::string_view message) {
      if (severity == Severity::kWarning) logged.emplace_back(message);
    };
    Coordinator listening = Coordinator::start({.log_sink = sink}).value();
    outcome = listening.open(folder.path(), {.sync = false})->commit(in_order({copy_of(1)}, 2));
  }
  const auto the_loss = ::testing::ElementsAre(::testing::HasSubstr("coverage of fragments {1}"));
  EXPECT_THAT(outcome.warnings, the_loss);
  EXPECT_THAT(logged, the_loss);
}

INSTANTIATE_TEST_SUITE_P(StableRowIds, Compaction, ::testing::Bool());

}  // namespace
}  // namespace tiltyard
