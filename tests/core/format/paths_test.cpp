#include "core/format/paths.h"

#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace tiltyard::core {
namespace {

using testing::Fails;
using testing::from_text;
using testing::IsOk;

TEST(Paths, NameManifestsUnderBothSchemes) {
  EXPECT_EQ(manifest_path(1, Naming::kV1), "_versions/1.manifest");
  EXPECT_EQ(manifest_path(1, Naming::kV2), "_versions/18446744073709551614.manifest");
  for (const Naming naming : {Naming::kV1, Naming::kV2}) {
    for (const std::uint64_t version : {1ULL, 10ULL, 1ULL << 32, (1ULL << 63) - 1}) {
      const std::string path = manifest_path(version, naming);
      const auto name = parse_manifest_name(path.substr(path.find('/') + 1));
      ASSERT_TRUE(name) << path;
      EXPECT_EQ(name->version, version);
      EXPECT_EQ(name->naming, naming);
    }
  }
}

TEST(Paths, IgnoreOtherNamesAmongTheVersions) {
  for (const char* name :
       {"", ".manifest", "latest_version_hint.json", "d9223372036854775809.manifest",
        "1.manifest#1", ".tmp1.manifest", "-1.manifest", "+1.manifest", "1x.manifest",
        "99999999999999999999.manifest"}) {
    EXPECT_FALSE(parse_manifest_name(name)) << name;
  }
}

TEST(Paths, LocateFilesInTheTableAndUnderItsBases) {
  const auto manifest = from_text<pb::Manifest>(R"(
      base_paths { id: 0 is_dataset_root: true path: 's3://bucket/parent' }
      base_paths { id: 1 path: '/loose/' })");
  const auto data = [&](const std::string& text) {
    return data_path(manifest, from_text<pb::DataFile>(text));
  };
  EXPECT_EQ(data("path: 'a/b.lance'").value(), "data/a/b.lance");
  EXPECT_EQ(data("path: 'b' base_id: 0").value(), "s3://bucket/parent/data/b");
  EXPECT_EQ(data("path: 'b' base_id: 1").value(), "/loose/b");
  EXPECT_THAT(data("path: 'b' base_id: 2"), Fails(absl::StatusCode::kInvalidArgument, "base_id 2"));
  EXPECT_THAT(data("path: '../b'"), Fails(absl::StatusCode::kInvalidArgument, "../b"));

  const auto deletion = [&](const std::string& text) {
    return deletion_path(manifest,
                         from_text<pb::DataFragment>("id: 3 deletion_file {" + text + "}"));
  };
  EXPECT_EQ(deletion("read_version: 8 id: 18446744073709551615").value(),
            "_deletions/3-8-18446744073709551615.arrow");
  EXPECT_EQ(deletion("file_type: BITMAP base_id: 1").value(), "/loose/3-0-0.bin");
  EXPECT_THAT(deletion("file_type: 2"), Fails(absl::StatusCode::kUnimplemented, "type 2"));

  const auto segment = from_text<pb::IndexMetadata>("uuid { uuid: '0123456789abcdef' }");
  EXPECT_EQ(index_path(manifest, segment, "index.idx").value(),
            "_indices/30313233-3435-3637-3839-616263646566/index.idx");
  EXPECT_FALSE(index_path(manifest, segment, "../../x").ok());
}

TEST(Paths, MustStayWithinTheTable) {
  for (const char* path : {"a", "a/b.lance", "a b/\u00E9..lance", "..a", "a#?%2e"}) {
    EXPECT_THAT(check_relative_path(path), IsOk()) << path;
  }
  for (const std::string& path :
       std::vector<std::string>{"", "/a", "a/", "a//b", ".", "..", "a/../b", "./a", "a\nb",
                                std::string("a\0b", 3), "s3://bucket/a", std::string(1025, 'a')}) {
    EXPECT_THAT(check_relative_path(path), Fails(absl::StatusCode::kInvalidArgument, "the path"));
  }
}

TEST(Paths, ANameMustBeOneThatLanceDoesNotEscape) {
  for (const char* name : {"a.lance", "a b", "!$&'()+,-.:;=@_", "..."}) {
    EXPECT_THAT(check_file_name(name), IsOk()) << name;
  }
  for (const char c : std::string_view("\"#%*/<>?[\\]^`{|}~\xC3")) {
    EXPECT_THAT(check_file_name(std::string("a") + c + "b"),
                Fails(absl::StatusCode::kInvalidArgument, "Lance cannot open"));
  }
  EXPECT_THAT(check_file_name(".."), Fails(absl::StatusCode::kInvalidArgument, "the path"));
}

TEST(Paths, BlobsLieInAFolderNamedAfterTheirDataFile) {
  EXPECT_EQ(blob_folder("/base/a.lance"), "/base/a");
  EXPECT_EQ(blob_path("data/a.lance", 6), "data/a/011" + std::string(29, '0') + ".blob");
}

}  // namespace
}  // namespace tiltyard::core
