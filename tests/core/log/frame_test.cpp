#include "core/log/frame.h"

#include <gmock/gmock.h>

#include "core/base/bytes.h"
#include "tests/support/log_frames.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"
#include "tiltyard/commit_log.h"

namespace tiltyard::core {
namespace {

using testing::Fails;

TEST(Frame, ParsesFromTheFrontOfAManifest) {
  const FramePtr made = testing::frame_at(40, 3, 9, std::string(300, 'd'));
  const Frame frame = Frame::parse(made->bytes + "the manifest").value();
  EXPECT_EQ(frame.bytes, made->bytes);
  ASSERT_EQ(frame.records.size(), 3);
  EXPECT_TRUE(same(frame.records[2], made->records[2]));
  EXPECT_TRUE(same(frame.marker(), testing::from_text<pb::LogMarker>(
                                       "version: 9 group: 'group 9' next_offset: 43 epoch: 3")));
}

TEST(Frame, AnyCutIsDataLoss) {
  const std::string bytes = testing::frame_at(0, 2, 1)->bytes;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(Frame::parse(bytes.substr(0, size)), Fails(absl::StatusCode::kDataLoss, ""));
  }
}

TEST(Frame, RefusesASoundCommitOfOtherRecords) {
  const auto delimited = [](const char* text) {
    const std::string bytes = encode(testing::from_text<pb::LogRecord>(text));
    return static_cast<char>(bytes.size()) + bytes;
  };
  const auto parse = [](std::uint16_t n, const std::string& records) {
    std::string bytes;
    EXPECT_TRUE((Commit{0, 0, n, records}.write(bytes).ok()));
    return Frame::parse(bytes);
  };
  const std::string first = delimited("version: 4 frame { format_version: 1 }");
  constexpr auto kLoss = absl::StatusCode::kDataLoss;
  EXPECT_THAT(parse(2, first), Fails(kLoss, "no length"));
  EXPECT_THAT(parse(2, first + "\x7f"), Fails(kLoss, "past the end"));
  EXPECT_THAT(parse(2, first + "\x01\xff"), Fails(kLoss, "offset 1 does not decode"));
  EXPECT_THAT(parse(2, first + delimited("version: 5")), Fails(kLoss, "frame's version"));
  EXPECT_THAT(parse(1, first + "x"), Fails(kLoss, "1 bytes after"));
  EXPECT_THAT(parse(1, delimited("version: 4")), Fails(kLoss, "no header"));
  EXPECT_THAT(parse(1, delimited("frame { format_version: 2 }")),
              Fails(absl::StatusCode::kUnimplemented, "log format 2"));
}

}  // namespace
}  // namespace tiltyard::core
