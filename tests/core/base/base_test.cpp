#include <absl/strings/escaping.h>

#include "core/base/bytes.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "core/base/uuid.h"
#include "tests/support/status_matchers.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {
namespace {

using testing::Fails;
using testing::IsOk;

TEST(Bytes, HoldLittleEndianIntegers) {
  std::string bytes = "x";
  append_integer<std::uint32_t>(bytes, 0x04030201);
  EXPECT_EQ(bytes, "x\1\2\3\4");
  EXPECT_EQ(load<std::uint16_t>(bytes, 3), 0x0403);
  EXPECT_THROW(load<std::uint16_t>(bytes, 4), BrokenInvariant);
  EXPECT_THROW(load<std::uint16_t>(bytes, ~std::size_t{0}), BrokenInvariant);
}

TEST(Status, TellsAReplacedTableFromAFinalConflict) {
  const absl::Status replaced = about("a file", table_replaced());
  EXPECT_TRUE(is_table_replaced(replaced));
  EXPECT_EQ(refusal(replaced).status, Outcome::Status::kFailed);
  EXPECT_FALSE(refusal(replaced).retryable);
  EXPECT_FALSE(is_table_replaced(incompatible("too late")));
  EXPECT_EQ(refusal(incompatible("too late")).status, Outcome::Status::kConflict);
}

// Stored uuids and digests depend on these, so they may never change.
TEST(Bytes, HashAsXxHashSpecifies) {
  EXPECT_EQ(hash64(""), 0xEF46DB3751D8E999);
  EXPECT_EQ(absl::BytesToHexString(hash128("")), "99aa06d3014798d86001c324468d497f");
  EXPECT_EQ(uuid_from(""), "99aa06d3-0147-48d8-a001-c324468d497f");
  EXPECT_EQ(uuid_text("ab"), "6162");
}

TEST(Bytes, EncodeEqualMapsEqually) {
  pb::Manifest forward;
  pb::Manifest backward;
  for (int i = 0; i < 50; ++i) {
    (*forward.mutable_config())[std::to_string(i)] = "v";
    (*backward.mutable_config())[std::to_string(49 - i)] = "v";
  }
  EXPECT_TRUE(same(forward, backward));
  backward.set_version(1);
  EXPECT_FALSE(same(forward, backward));
}

TEST(Bytes, DecodeNoTextThatIsNotUtf8AndPrintNothing) {
  pb::Manifest manifest;
  manifest.set_tag("\xFF");
  ::testing::internal::CaptureStderr();
  EXPECT_FALSE(decode(encode(manifest), manifest));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST(Status, KeepsItsCodeAsItIsPassedOn) {
  const auto doubled = [](absl::StatusOr<int> number) -> absl::StatusOr<int> {
    ASSIGN_OR_RETURN(const int value, std::move(number));
    RETURN_IF_ERROR(value < 0 ? invalid("%d is negative", value) : absl::OkStatus());
    return 2 * value;
  };
  EXPECT_EQ(doubled(2).value(), 4);
  EXPECT_THAT(doubled(stale("late")), Fails(absl::StatusCode::kAborted, "late"));
  EXPECT_THAT(about("100%s", doubled(-1).status()),
              Fails(absl::StatusCode::kInvalidArgument, "100%s: -1 is negative"));
  EXPECT_THAT(about("file", absl::OkStatus()), IsOk());
}

}  // namespace
}  // namespace tiltyard::core
