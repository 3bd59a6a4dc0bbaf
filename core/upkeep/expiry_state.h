// The files under `_tiltyard/expiry/`: numbered states, of which the newest counts, and the lists
// of files that they name.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <absl/status/status.h>

#include "tiltyard/upkeep.pb.h"

namespace tiltyard::core {

inline constexpr const char* kExpiryFolder = "_tiltyard/expiry";
inline constexpr const char* kFileListsFolder = "_tiltyard/expiry/files";

std::string expiry_state_path(std::uint64_t sequence);
/// A name in `kFileListsFolder`. `sequence` is that of the first state that can name it.
std::string file_list_name(std::uint64_t sequence, std::uint64_t nonce);
/// The number that a name in either folder starts with, if it does.
std::optional<std::uint64_t> sequence_in(std::string_view name);

/// Both kinds of file are a message and its checksum.
std::string encode_expiry_file(const google::protobuf::MessageLite& message);
absl::Status decode_expiry_file(std::string_view bytes, google::protobuf::MessageLite& message);

/// Whether the version has gone, or goes for certain.
bool has_expired(const pb::ExpiryState& state, std::uint64_t version);

/// Adds a version that has been examined, after those that are kept.
///
/// With stable row ids, an index that was built before a Rewrite and commits after it makes older
/// Lances return rows twice. So a Rewrite is kept until a later one replaces a fragment that is at
/// least as old, and thus conflicts with every index build that the first would have stopped.
void add_kept_version(pb::KeptVersion version, pb::ExpiryState& state);

/// Keeps a version that was recorded to go. It becomes an anchor, since its files may be in lists.
void keep_after_all(std::uint64_t version, pb::ExpiryState& state);

/// Takes `going` out of the versions that are kept. The place of an anchor among them passes to the
/// versions on both sides that may still share its files.
void drop_kept_versions(const std::set<std::uint64_t>& going, pb::ExpiryState& state);

}  // namespace tiltyard::core
