// A second implementation of Lance's file formats. It uses only byte helpers from `core`, so that
// it does not share tiltyard's mistakes. It reads only the table's true history, so anything that
// does not decode is a violation.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tiltyard/log.pb.h"
#include "tiltyard/transaction.pb.h"

namespace tiltyard::sim {

/// Row offsets, or fragment ids.
using Ids = std::set<std::uint32_t>;
using Numbers = std::vector<std::uint64_t>;

inline constexpr std::uint64_t kDeletionsFlag = 1;
inline constexpr std::uint64_t kStableRowIdsFlag = 2;

struct LogFrame {
  std::uint64_t first_offset = 0;
  std::uint64_t epoch = 0;
  std::vector<pb::LogRecord> records;
  std::string bytes;
};

struct ManifestFile {
  pb::Manifest manifest;
  pb::IndexSection indices;
  pb::Transaction transaction;
  /// Absent from the versions of stock writers.
  std::optional<LogFrame> frame;
};

std::string path_of_manifest(std::uint64_t version, bool old_names);
/// Returns nothing if the path is not that of a manifest.
std::optional<std::uint64_t> version_of_manifest(std::string_view path);
std::string path_of_deletions(const pb::DataFragment& fragment);

ManifestFile decode_manifest(std::string_view bytes);
std::string encode_manifest(ManifestFile file);
/// Takes one frame from the front of `bytes`.
LogFrame take_frame(std::string_view& bytes);

/// Sets of ids are encoded in Roaring's portable format.
std::string encode_ids(const Ids& ids);
Ids take_ids(std::string_view& bytes);
inline Ids decode_ids(std::string_view bytes) { return take_ids(bytes); }

std::string encode_row_ids(const Numbers& ids);
Numbers decode_row_ids(std::string_view bytes);
std::string encode_stamps(const Numbers& versions);
Numbers decode_stamps(std::string_view bytes);

}  // namespace tiltyard::sim
