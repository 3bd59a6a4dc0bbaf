#include <functional>

#include "core/log/frame.h"
#include "core/log/segment.h"
#include "tests/api/log/logged_table.h"

namespace tiltyard::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Version 3 has fragments 0, with a deletion file, and 1. Its log is archived.
class Verify : public LoggedTable {
 protected:
  Verify() {
    commit(Transaction::delete_rows(1, {{0, 0}}));
    commit(append());
    stop();
    table();
  }

  std::vector<std::string> problems() { return table().verify().value().problems; }

  /// What is found while the file has other contents, or none.
  std::vector<std::string> problems_with(const std::string& path,
                                         const std::optional<std::string>& bytes) {
    const std::string sound = contents_of(path);
    std::filesystem::remove(path);
    if (bytes) overwrite(path, *bytes);
    std::vector<std::string> found = problems();
    overwrite(path, sound);
    return found;
  }

  /// What is found once the head's header and its fragment 1 have been edited.
  std::vector<std::string> problems_after(
      const std::function<void(pb::Manifest&, pb::DataFragment&)>& edit) {
    const core::ManifestFile file = core::parse_manifest_file(contents_of(manifest(3))).value();
    core::TableState state = *file.state;
    pb::DataFragment fragment = state.fragments.find(1).value();
    edit(state.header, fragment);
    state.fragments = state.fragments.edited({{1, fragment}});
    return problems_with(manifest(3),
                         core::join(core::encode_manifest_file(state, "", file.prefix)));
  }
};

TEST_F(Verify, CountsWhatItChecked) {
  commit_as_lance();
  commit(append());
  const Verification found = table().verify().value();
  EXPECT_THAT(found.problems, IsEmpty());
  EXPECT_THAT(found.notes, IsEmpty());
  EXPECT_EQ(found.version, 5);
  EXPECT_EQ(found.fragments, 3);
  EXPECT_EQ(found.rows, 5);
  EXPECT_EQ(found.files, 4);
  EXPECT_EQ(found.log_records, 4);
}

TEST_F(Verify, NamesAFileThatIsMissingOrDamaged) {
  for (const std::string& path :
       {files_in("data", ".lance").at(0), files_in("_deletions", ".bin").at(0), manifest(3)}) {
    const auto named = Contains(HasSubstr(path.substr(path.rfind('/'))));
    EXPECT_THAT(problems_with(path, contents_of(path).substr(0, 9)), named);
    if (path != manifest(3)) {
      EXPECT_THAT(problems_with(path, std::nullopt), named);
    }
  }
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Verify, FindsAManifestThatContradictsItselfOrItsFiles) {
  const auto expect = [this](const std::string& text, const auto& edit) {
    EXPECT_THAT(problems_after(edit), Contains(HasSubstr(text)));
  };
  expect("above max_fragment_id", [](auto& header, auto&) { header.set_max_fragment_id(0); });
  expect("needs bit 0", [](auto& header, auto&) { header.set_writer_feature_flags(0); });
  expect("physical_rows 9", [](auto&, auto& fragment) { fragment.set_physical_rows(9); });
  expect("field 0 twice",
         [](auto&, auto& fragment) { fragment.mutable_files(0)->set_fields(1, 0); });
  expect("names column 5",
         [](auto&, auto& fragment) { fragment.mutable_files(0)->set_column_indices(1, 5); });
  expect("the manifest says 1",
         [](auto&, auto& fragment) { fragment.mutable_files(0)->set_file_size_bytes(1); });
}

TEST_F(Verify, FindsARowIdOnTwoLiveRows) {
  stop();
  std::filesystem::remove_all(path_);
  Transaction creation = Transaction::create(tools::row_schema(), {new_rows(4), new_rows()});
  creation.intent().stable_row_ids = true;
  commit(creation);
  commit(Transaction::delete_rows(1, {{0, 0}}));
  commit(append());
  const auto with_id = [this](std::uint64_t id) {
    return problems_after([id](auto&, auto& fragment) { keep_row_ids(fragment, {id}); });
  };
  EXPECT_THAT(with_id(0), IsEmpty());
  EXPECT_THAT(with_id(2), Contains(HasSubstr("row id 2 is on a live row")));
  EXPECT_THAT(with_id(6), Contains(HasSubstr("next_row_id is 6")));
}

TEST_F(Verify, ComparesTheArchiveWithTheManifests) {
  std::string bytes = contents_of(manifest(2));
  bytes[30] ^= 1;
  EXPECT_THAT(problems_with(manifest(2), bytes), Contains(HasSubstr("version 2")));
}

TEST_F(Verify, FindsAUuidThatCommittedTwiceAndABrokenChain) {
  const auto problems_with_second_frame = [this](const std::function<void(pb::LogRecord&)>& edit) {
    std::vector<core::Frame> frames;
    for (const std::uint64_t version : {1, 2, 3}) {
      frames.push_back(core::Frame::parse(contents_of(manifest(version))).value());
    }
    edit(frames[1].records[0]);
    frames[1] = core::Frame::make(1, 0, frames[1].records);
    std::vector<core::FrameView> views(frames.size());
    std::ranges::transform(frames, views.begin(),
                           [](auto& frame) { return core::expect_frame(frame.bytes).value(); });
    const core::Segment forged = core::encode_segment(views).value();
    for (const std::string& path : segments()) std::filesystem::remove(path);
    overwrite(at(forged.name.path()), forged.bytes);
    return problems();
  };
  const std::string first = core::Frame::parse(contents_of(manifest(1)))->records[0].uuid();
  EXPECT_THAT(problems_with_second_frame([&](auto& record) { record.set_uuid(first); }),
              Contains(HasSubstr("both offset 0 and offset 1")));
  EXPECT_THAT(
      problems_with_second_frame([](auto& record) { record.mutable_frame()->set_group("x"); }),
      Contains(HasSubstr("chain breaks at offset 2")));
}

TEST_F(Verify, AGapIsANoteAndNoProblem) {
  crash_after([&] { commit(append()); });
  commit_as_lance();
  clean_up();
  const Verification found = table().verify().value();
  EXPECT_THAT(found.problems, IsEmpty());
  EXPECT_THAT(found.notes, Contains(HasSubstr("gap: offsets 3 to 3")));
}

}  // namespace
}  // namespace tiltyard::testing
