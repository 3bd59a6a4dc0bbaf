// Where Lance keeps each kind of file. Paths are relative to the table, unless a base says
// otherwise.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "tiltyard/table.pb.h"

namespace tiltyard::core {

inline constexpr const char* kVersionsFolder = "_versions";
inline constexpr const char* kTransactionsFolder = "_transactions";
inline constexpr const char* kVersionHintPath = "_versions/latest_version_hint.json";

/// How manifests are named. A table keeps one scheme for life, since Lance cannot open a mixture.
enum class Naming : std::uint8_t {
  kV1,  // The version as it is.
  kV2,  // Its complement in 20 digits, so that the newest sorts first.
};

struct ManifestName {
  std::uint64_t version;
  Naming naming;
};

std::string manifest_path(std::uint64_t version, Naming naming);
/// Nothing for any other name in `_versions/`, a detached manifest's included.
std::optional<ManifestName> parse_manifest_name(std::string_view name);

std::string transaction_path(std::string_view name);

/// These give an absolute path or a URI when the file lies under one of the manifest's bases.
absl::StatusOr<std::string> data_path(const pb::Manifest& manifest, const pb::DataFile& file);
absl::StatusOr<std::string> deletion_path(const pb::Manifest& manifest,
                                          const pb::DataFragment& fragment);
absl::StatusOr<std::string> index_path(const pb::Manifest& manifest,
                                       const pb::IndexMetadata& segment, std::string_view name);

/// A name under `data/` that depends on the random bits alone. It starts as Lance's own names do,
/// which spreads a table's files over an object store's partitions.
std::string data_file_name(std::uint64_t high, std::uint64_t low,
                           std::string_view suffix = ".lance");
/// Ends the names of the files that row writes make.
inline constexpr std::string_view kRowFileSuffix = "-rows.lance";
/// Ends the name of a merged file, unless all its rows came from such files.
inline constexpr std::string_view kMergedFileSuffix = "-merged.lance";

/// The folder that holds a data file's blobs, apart from those small enough to lie within it. It
/// exists only if there are any. `data_file` is what `data_path` gave.
std::string blob_folder(std::string_view data_file);
std::string blob_path(std::string_view data_file, std::uint32_t blob_id);

/// Refuses a path that is empty or absolute, or could lead out of the folder that it is under.
absl::Status check_relative_path(std::string_view path);

/// Refuses a name that Lance would not open as it is. Lance takes a name from a manifest as one
/// part of a path, and escapes any slash, any byte beyond ASCII and some punctuation. It then
/// cannot find the file, and its cleanup removes it.
absl::Status check_file_name(std::string_view name);

}  // namespace tiltyard::core
