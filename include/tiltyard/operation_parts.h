// The arguments of Transaction's constructors. Use designated initializers: members may be added.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tiltyard/table.pb.h"

namespace tiltyard {

using Fragment = pb::DataFragment;

/// Positions of rows within a fragment, counting deleted ones.
using Offsets = std::vector<std::uint32_t>;
using OffsetsByFragment = std::map<std::uint32_t, Offsets>;
/// By fragment id, offsets in Roaring's portable format, as any Roaring library serializes them.
using BitmapsByFragment = std::map<std::uint32_t, std::string>;

/// Rows of the read version, in a form whose cost does not grow with their number.
struct RowSet {
  /// Each offset must be that of a row which the read version has not deleted.
  BitmapsByFragment bitmaps;
  /// Stands for all the rows that these fragments have in the read version.
  std::vector<std::uint32_t> whole_fragments;
};

/// Whether a change of schema can commit beside writes that may hold nulls.
enum class Nullability : std::uint8_t {
  kMayTighten,
  /// No column stops being nullable, and every new one is nullable.
  kPreserved,
};

/// A new file for some of a fragment's columns, with one row for each physical row.
struct Replacement {
  std::uint32_t fragment_id = 0;
  pb::DataFile file;
  /// With stable row ids, only these rows get the new version as their `last_updated_at`. If it is
  /// unset, all rows do.
  std::optional<Offsets> changed;
};

/// New values for some rows of a fragment. The file has one row for each offset, ascending.
struct Overlay {
  std::uint32_t fragment_id = 0;
  pb::DataFile file;
  Offsets offsets;
};

/// Fragments of the read version, and those that now hold their live rows.
struct RewriteGroup {
  std::vector<Fragment> old_fragments;
  /// Each has the id 0, for the commit to number, or an id that was reserved.
  std::vector<Fragment> new_fragments;
};

/// An index, or part of one, whose files lie in `_indices/<uuid>/`.
struct IndexSegment {
  std::string uuid;
  std::string name;
  std::vector<std::int32_t> field_ids;
  /// Exactly the fragments that it was built over.
  std::vector<std::uint32_t> fragment_ids;
  /// The type URL of `details`, such as "/lance.table.BTreeIndexDetails".
  std::string details_type;
  /// The encoded message of that type.
  std::string details;
  std::int32_t index_version = 0;
};

struct MapEdits {
  /// A key without a value is removed.
  std::map<std::string, std::optional<std::string>> entries;
  /// Empties the map first.
  bool replace = false;
};

struct ConfigEdits {
  MapEdits config;
  MapEdits table_metadata;
  MapEdits schema_metadata;
  /// By field id.
  std::map<std::int32_t, MapEdits> field_metadata;
};

/// Another root under which files of the table may lie.
struct Base {
  /// An absolute path or a URI.
  std::string path;
  std::optional<std::string> name;
  /// Whether data files lie in its `data/` rather than directly in it.
  bool is_dataset_root = false;
};

}  // namespace tiltyard
