// A stock-like reader: every row of one version, from the files on the disk.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "simulations/stock/format.h"
#include "simulations/storage/disk.h"
#include "tiltyard/version.h"

namespace tiltyard::sim {

using Value = std::uint32_t;
inline constexpr Value kNull = 0;

/// The value in `kKeyField`, which names a row for life.
using RowKey = Value;
inline constexpr int kKeyField = 0;
/// The field that most upserts join on. It is null in rows that no upsert wrote.
inline constexpr int kClaimField = 1;
inline constexpr int kFirstValueField = 2;
inline constexpr int kFieldLimit = 8;

/// By field id.
using Cells = std::array<Value, kFieldLimit>;
/// The name of each leaf. No name is used twice, although a field id may be.
using Columns = std::map<int, std::string>;
/// A table has at most one struct. It has this id and no cell, and its members are named "s1.c2".
inline constexpr int kStructField = kFirstValueField;
inline bool is_nested(const Columns::value_type& column) {
  return column.second.find('.') != std::string::npos;
}

struct Row {
  Cells cells{};
  RowAddress address;
  /// These three are 0 without stable row ids.
  std::uint64_t row_id = 0;
  std::uint64_t created_at = 0;
  std::uint64_t updated_at = 0;
  /// For each cell, the version of the overlay that supplies it, or 0.
  std::array<std::uint32_t, kFieldLimit> overlaid_at{};
};

/// What a table means to its users.
struct Contents {
  Columns columns;
  std::map<RowKey, Row> rows;
  /// Its config, its bases and its MemWAL generation.
  std::map<std::string, std::string> properties;
};

inline constexpr const char* kGenerationProperty = "generation";
inline constexpr const char* kMemWalEntry = "__lance_mem_wal";

struct Scan {
  std::uint64_t number() const { return file.manifest.version(); }
  bool stable_row_ids() const {
    return (file.manifest.reader_feature_flags() & kStableRowIdsFlag) != 0;
  }
  const pb::DataFragment& fragment(std::uint32_t id) const;
  /// Null if the index list has none of that name.
  const pb::IndexMetadata* index_named(std::string_view name) const;
  Ids deleted_offsets(std::uint32_t fragment) const;
  /// In order of offset.
  std::vector<RowKey> live_keys(std::uint32_t fragment) const;

  ManifestFile file;
  Contents contents;
  /// For each fragment, the key at each offset: `kNull` where the row is deleted.
  std::map<std::uint32_t, std::vector<RowKey>> layout;
  /// The data, deletion and index files that it needs.
  std::vector<std::string> paths;
};

Columns columns_in(const pb::Manifest& manifest);

/// Whether a data file of the fragment holds the field. Overlays do not count.
bool stores(const pb::DataFragment& fragment, int field);

/// A fragment without `kKeyField` has one row, whose key is in the name of each of its files, after
/// this mark.
inline constexpr const char* kKeyInFileName = "-row";

Scan scan(const Disk& disk, ManifestFile file);
Scan scan(const Disk& disk, const std::string& manifest_path);

std::string path_of_index_file(const pb::Uuid& segment);

}  // namespace tiltyard::sim
