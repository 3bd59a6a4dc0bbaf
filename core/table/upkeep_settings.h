// The keys of a table's config that govern upkeep. docs/upkeep.md says what each means.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "tiltyard/table.pb.h"

namespace tiltyard::core {

inline constexpr const char* kUpkeepKey = "tiltyard.upkeep";

enum class UpkeepMode : std::uint8_t {
  /// Only the files of row writes are merged, and nothing expires.
  kUnset,
  kOn,
  kOff,
};

struct UpkeepSettings {
  /// Fails if another writer has stored one that `set` refuses.
  static absl::StatusOr<UpkeepSettings> of(const pb::Manifest& header);

  /// Refuses a value that it cannot read. It also refuses a key that only looks like a setting,
  /// since the default that would then apply removes data. Other keys are ignored.
  absl::Status set(std::string_view key, std::string_view value);

  friend bool operator==(const UpkeepSettings&, const UpkeepSettings&) = default;

  UpkeepMode mode = UpkeepMode::kUnset;
  absl::Duration keep_all_for = absl::Minutes(10);
  absl::Duration keep_files_for = absl::Hours(1);
  absl::Duration keep_history_for = absl::Hours(7 * 24);
  absl::Duration keep_log_for = absl::InfiniteDuration();
};

/// For people: such as "off", or "on: " and what is kept for how long.
std::string upkeep_summary(const pb::Manifest& header);

/// Whether the key is a setting, or looks like one.
bool is_upkeep_key(std::string_view key);

/// Makes the settings of `to` those of `from`.
void copy_upkeep_settings(const pb::Manifest& from, pb::Manifest& to);

}  // namespace tiltyard::core
