#include "core/log/marker.h"

#include <limits>

#include <gmock/gmock.h>

#include "tests/support/log_frames.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::core {
namespace {

absl::StatusOr<pb::LogMarker> marker_in_version(std::uint64_t version, const std::string& text) {
  pb::Manifest manifest;
  manifest.set_version(version);
  (*manifest.mutable_table_metadata())[kMarkerKey] = text;
  return marker_of(manifest);
}

TEST(Marker, MustBeWithinWhatItsVersionCouldHaveReached) {
  EXPECT_EQ(marker_in_version(5, "1 2 group 131070 2")->next_offset(), 131'070);
  for (const char* text : {"1 2 group 131071 0", "1 2 group 1 3", "1 2 group 0 0", "1 0 group 1 0",
                           "1 6 group 1 0", "1 2 group 18446744073709551615 0",
                           "1 2 group 1 18446744073709551615", "1 2 group 1", "", "x"}) {
    EXPECT_THAT(marker_in_version(5, text), testing::Fails(absl::StatusCode::kDataLoss, kMarkerKey))
        << text;
  }
}

TEST(Marker, CannotWrapEvenInTheLastVersion) {
  constexpr std::uint64_t kLast = std::numeric_limits<std::uint64_t>::max();
  EXPECT_FALSE(marker_in_version(kLast, absl::StrFormat("1 %d g %d 0", kLast, kLast)).ok());
  EXPECT_FALSE(marker_in_version(kLast, absl::StrFormat("1 %d g 1 %d", kLast, kLast)).ok());
  EXPECT_THAT(Frame::parse(testing::frame_at(kLast - 1, 1, 1)->bytes),
              testing::Fails(absl::StatusCode::kDataLoss, "impossibly high"));
}

}  // namespace
}  // namespace tiltyard::core
