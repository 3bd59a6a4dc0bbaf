// The settings of upkeep, as people type them.
#include <gmock/gmock.h>

#include "core/base/durations.h"
#include "core/table/upkeep_settings.h"
#include "tests/support/status_matchers.h"

namespace tiltyard::testing {
namespace {

using absl::StatusCode;

TEST(Durations, AreReadInTheUsualForms) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"90s", "90s"},
      {"10m", "10m"},
      {"120s", "2m"},
      {" 7 Days\n", "7d"},
      {"1h30m", "90m"},
      {"1 hour 30 min", "90m"},
      {"1.5H", "90m"},
      {"2w", "14d"},
      {"250ms", "250ms"},
      {"0", "0s"},
      {"0d", "0s"},
      {"Forever", "forever"},
      {std::string(400, '9') + "d", "forever"}};
  for (const auto& [typed, meant] : cases)
    EXPECT_EQ(core::duration_text(core::parse_duration(typed).value()), meant) << typed;
}

TEST(Durations, ThatCouldBeMisreadAreRefused) {
  for (const char* typed :
       {"", "10", "1M", "-1s", "1,5h", "1.2.3s", "1e3s", "h", "1h30", "1 month", "never", "inf"})
    EXPECT_THAT(core::parse_duration(typed), Fails(StatusCode::kInvalidArgument, "not a duration"))
        << typed;
}

TEST(UpkeepSettings, RefuseAKeyThatOnlyLooksLikeOne) {
  core::UpkeepSettings settings;
  for (const char* key : {"tiltyard.keep_history", "Tiltyard.Keep_All_For", " tiltyard.upkeep"})
    EXPECT_THAT(settings.set(key, "on"),
                Fails(StatusCode::kInvalidArgument, "none of the settings"))
        << key;
  EXPECT_THAT(settings.set("tiltyard.owner", "anything"), IsOk());
  EXPECT_EQ(settings, core::UpkeepSettings());
  EXPECT_THAT(settings.set("tiltyard.upkeep", " ON "), IsOk());
  EXPECT_EQ(settings.mode, core::UpkeepMode::kOn);
}

}  // namespace
}  // namespace tiltyard::testing
