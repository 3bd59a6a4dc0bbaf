#include "core/table/old_manifests.h"

#include <string>

#include <gmock/gmock.h>

#include "core/table/manifest_file.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

std::string by_lance(const std::string& release) {
  return "writer_version { library: 'lance' version: '" + release + "' } ";
}

/// The state that is read back from a file with this manifest.
StatePtr stored_state(const std::string& text) {
  TableState state{.header = testing::from_text<pb::Manifest>("version: 1 " + text)};
  for (const pb::DataFragment& fragment : state.header.fragments()) {
    state.fragments = state.fragments.edited({{fragment.id(), fragment}});
  }
  state.header.clear_fragments();
  return parse_manifest_file(join(encode_manifest_file(state, "", ""))).value().state;
}

TEST(OldManifests, TheFilesOrElseTheFlagShowATableOf20) {
  const auto format = [](const std::string& text) {
    return data_format_of(stored_state(by_lance("0.15.0") + text)->header);
  };
  const std::string modern = "fragments { id: 0 files { file_minor_version: 3 } }";
  const std::string legacy = "fragments { id: 1 files {} }";
  EXPECT_EQ(format(modern), "2.0");
  EXPECT_EQ(format(modern + "data_format { version: '0.1' }"), "0.1");
  EXPECT_EQ(format("writer_feature_flags: 4"), "2.0");
  EXPECT_EQ(format(""), "0.1");
  EXPECT_EQ(format(legacy + "writer_feature_flags: 4"), "0.1");
  EXPECT_EQ(format(modern + legacy), "0.1");
}

TEST(OldManifests, ACountThatIsMissingOrDistrustedIsUnknown) {
  const auto rows = [](const std::string& text) { return live_rows_of(*stored_state(text)); };
  const std::string named = by_lance("0.9.0");
  const std::string counted = "fragments { physical_rows: 9 deletion_file { num_deleted_rows: 2 }}";
  EXPECT_EQ(rows(named + counted), 7);
  EXPECT_EQ(rows(""), 0);
  EXPECT_EQ(rows(counted), std::nullopt);
  for (const char* more : {"", "physical_rows: 9 deletion_file {}",
                           "physical_rows: 1 deletion_file { num_deleted_rows: 2 }"}) {
    EXPECT_EQ(rows(named + counted + "fragments { id: 1 " + more + "}"), std::nullopt) << more;
  }
}

TEST(OldManifests, BitmapsAreReliableFromLance0815) {
  EXPECT_FALSE(has_reliable_bitmaps(stored_state("")->header));
  EXPECT_FALSE(has_reliable_bitmaps(stored_state(by_lance("0.8.14"))->header));
  EXPECT_TRUE(has_reliable_bitmaps(stored_state(by_lance("0.8.15"))->header));
  EXPECT_TRUE(has_reliable_bitmaps(stored_state(by_lance("0.10.0"))->header));
}

}  // namespace
}  // namespace tiltyard::core
