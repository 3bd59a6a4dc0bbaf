#include "core/table/upkeep_settings.h"

#include <array>
#include <map>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "core/base/bytes.h"
#include "core/base/durations.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

constexpr std::array<std::pair<std::string_view, absl::Duration UpkeepSettings::*>, 4>
    kDurationSettings = {{{"tiltyard.keep_all_for", &UpkeepSettings::keep_all_for},
                          {"tiltyard.keep_files_for", &UpkeepSettings::keep_files_for},
                          {"tiltyard.keep_history_for", &UpkeepSettings::keep_history_for},
                          {"tiltyard.keep_log_for", &UpkeepSettings::keep_log_for}}};

std::string folded(std::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(to_absl(text)));
}

std::string quoted_text(std::string_view text) {
  return '"' + absl::Utf8SafeCHexEscape(to_absl(text.substr(0, 100))) + '"';
}

}  // namespace

absl::StatusOr<UpkeepSettings> UpkeepSettings::of(const pb::Manifest& header) {
  UpkeepSettings settings;
  // In order, so that the same fault is always the one reported.
  const std::map<std::string_view, std::string_view> config(header.config().begin(),
                                                            header.config().end());
  for (const auto& [key, value] : config) RETURN_IF_ERROR(settings.set(key, value));
  return settings;
}

absl::Status UpkeepSettings::set(std::string_view key, std::string_view value) {
  if (!is_upkeep_key(key)) return absl::OkStatus();
  if (key == kUpkeepKey) {
    const std::string word = folded(value);
    if (word != "on" && word != "off")
      return invalid("%s is %s, but must be on or off", kUpkeepKey, quoted_text(value));
    mode = word == "on" ? UpkeepMode::kOn : UpkeepMode::kOff;
    return absl::OkStatus();
  }
  std::string known = kUpkeepKey;
  for (const auto& [name, member] : kDurationSettings) {
    known.append(", ").append(name);
    if (key != name) continue;
    const absl::StatusOr<absl::Duration> duration = parse_duration(value);
    if (duration.ok()) this->*member = *duration;
    return about(to_absl(name), duration.status());
  }
  return invalid("%s is none of the settings of upkeep: %s", quoted_text(key), known);
}

std::string upkeep_summary(const pb::Manifest& header) {
  const absl::StatusOr<UpkeepSettings> settings = UpkeepSettings::of(header);
  if (!settings.ok()) return "stopped: " + std::string(settings.status().message());
  if (settings->mode == UpkeepMode::kOff) return "off";
  if (settings->mode == UpkeepMode::kUnset)
    return "unset: only the files of row writes are merged, and nothing expires";
  return absl::StrFormat(
      "on: keeps all versions %s, history %s, dead files %s and the log %s",
      duration_text(settings->keep_all_for), duration_text(settings->keep_history_for),
      duration_text(settings->keep_files_for), duration_text(settings->keep_log_for));
}

bool is_upkeep_key(std::string_view key) {
  const std::string name = folded(key);
  return name.starts_with(kUpkeepKey) || name.starts_with("tiltyard.keep");
}

void copy_upkeep_settings(const pb::Manifest& from, pb::Manifest& to) {
  auto& config = *to.mutable_config();
  for (auto entry = config.begin(); entry != config.end();)
    entry = is_upkeep_key(entry->first) ? config.erase(entry) : std::next(entry);
  for (const auto& [key, value] : from.config()) {
    if (is_upkeep_key(key)) config[key] = value;
  }
}

}  // namespace tiltyard::core
