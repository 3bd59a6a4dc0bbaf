#include "io/store/location.h"

#include <filesystem>
#include <map>
#include <string>

#include <gmock/gmock.h>

#include "tests/support/status_matchers.h"
#include "tests/support/temporary_folder.h"

namespace tiltyard::testing {
namespace {

TEST(Location, HasOneSpelling) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "real");
  std::filesystem::create_directory_symlink("real", folder / "link");
  const std::string here = std::filesystem::current_path();
  const std::map<std::string, std::string> spellings = {
      {"no such.lance/", here + "/no such.lance"},
      {"./none/../t", here + "/t"},
      {"/", "/"},
      {folder / "link//t//", folder / "real/t"},
      {folder / "100%25", folder / "100%25"},
      {"file://" + folder / "a%20b+%C3%a9%2525/", folder / "a b+é%25"},
      {"FILE://localhost" + folder / "é", folder / "é"},
      {"S3://bucket/a b/t.lance//", "s3://bucket/a b/t.lance"},
      {"s3://bucket/", "s3://bucket"},
      {"memory://t/", "memory://t"}};
  for (const auto& [spelling, canonical] : spellings) {
    EXPECT_EQ(io::canonical_location(spelling).value(), canonical);
    EXPECT_EQ(io::canonical_location(canonical).value(), canonical);
  }
}

TEST(Location, RefusesOtherSchemesByName) {
  for (const std::string scheme : {"s3+ddb://", "gs://", "az://", "https://"}) {
    EXPECT_THAT(io::canonical_location(scheme + "bucket/t"),
                Fails(absl::StatusCode::kUnimplemented, scheme));
  }
}

TEST(Location, SaysWhatIsMalformed) {
  const std::map<std::string, std::string> causes = {{"", "empty"},
                                                     {"file://host/t", "absolute"},
                                                     {"file:///a%2", "hex"},
                                                     {"file:///a%-1", "hex"},
                                                     {"file:///a%00", "NUL"},
                                                     {"s3://", "name"},
                                                     {"s3://key:secret@bucket/t", "name"},
                                                     {"s3://bucket/a/../t", "a/../t"},
                                                     {"s3://bucket//t", "bucket//t"}};
  for (const auto& [location, cause] : causes) {
    EXPECT_THAT(io::canonical_location(location), Fails(absl::StatusCode::kInvalidArgument, cause));
  }
}

}  // namespace
}  // namespace tiltyard::testing
