#include "core/upkeep/expiry_state.h"

#include <algorithm>

#include <absl/strings/numbers.h>

#include "core/base/bytes.h"
#include "core/base/status.h"
#include "core/log/wire.h"
#include "core/upkeep/survey.h"

namespace tiltyard::core {
namespace {

constexpr std::size_t kSequenceDigits = 20;

}  // namespace

std::string expiry_state_path(std::uint64_t sequence) {
  return absl::StrFormat("%s/%020d.state1", kExpiryFolder, sequence);
}

std::string file_list_name(std::uint64_t sequence, std::uint64_t nonce) {
  return absl::StrFormat("%020d-%016x.files1", sequence, nonce);
}

std::optional<std::uint64_t> sequence_in(std::string_view name) {
  std::uint64_t sequence = 0;
  const bool has_one = name.size() > kSequenceDigits &&
                       absl::SimpleAtoi(to_absl(name.substr(0, kSequenceDigits)), &sequence);
  return has_one ? std::optional(sequence) : std::nullopt;
}

std::string encode_expiry_file(const google::protobuf::MessageLite& message) {
  std::string bytes = encode(message);
  append_integer(bytes, crc32c(bytes));
  return bytes;
}

absl::Status decode_expiry_file(std::string_view bytes, google::protobuf::MessageLite& message) {
  if (bytes.size() < sizeof(std::uint32_t)) return corrupt("it is cut short");
  const std::string_view body = bytes.substr(0, bytes.size() - sizeof(std::uint32_t));
  if (load<std::uint32_t>(bytes, body.size()) != crc32c(body) || !decode(body, message))
    return corrupt("it is damaged");
  return absl::OkStatus();
}

bool has_expired(const pb::ExpiryState& state, std::uint64_t version) {
  return version < state.frontier() &&
         !std::ranges::binary_search(state.kept(), version, {}, &pb::KeptVersion::version);
}

void add_kept_version(pb::KeptVersion version, pb::ExpiryState& state) {
  if (version.has_first_rewritten()) {
    for (pb::KeptVersion& earlier : *state.mutable_kept()) {
      if (earlier.first_rewritten() >= version.first_rewritten()) earlier.clear_first_rewritten();
    }
  }
  *state.add_kept() = std::move(version);
}

void keep_after_all(std::uint64_t version, pb::ExpiryState& state) {
  auto& kept = *state.mutable_kept();
  const auto place =
      std::ranges::lower_bound(kept, version, {}, &pb::KeptVersion::version) - kept.begin();
  // Without a fingerprint it decides nothing, and with no times it goes once nothing keeps it.
  kept.Add()->set_version(version);
  std::rotate(kept.begin() + place, kept.end() - 1, kept.end());
  add_anchor(version, *state.mutable_survey());
}

void drop_kept_versions(const std::set<std::uint64_t>& going, pb::ExpiryState& state) {
  auto& kept = *state.mutable_kept();
  const auto goes = [&going](const pb::KeptVersion& one) { return going.contains(one.version()); };
  kept.erase(std::ranges::remove_if(kept, goes).begin(), kept.end());

  pb::VersionSurvey& survey = *state.mutable_survey();
  const google::protobuf::RepeatedField<std::uint64_t> anchors = survey.anchors();
  survey.clear_anchors();
  for (const std::uint64_t anchor : anchors) {
    if (!has_expired(state, anchor)) {
      add_anchor(anchor, survey);
      continue;
    }
    // With no older version left, what it brought back is gone or in the oldest, which is spared.
    const auto above = std::ranges::lower_bound(kept, anchor, {}, &pb::KeptVersion::version);
    if (above == kept.begin()) continue;
    for (auto below = kept.begin(); below != above; ++below) add_anchor(below->version(), survey);
    add_anchor(above == kept.end() ? state.frontier() : above->version(), survey);
  }
}

}  // namespace tiltyard::core
