// The fragments of one version, stored so that the next version costs what it changes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/bytes.h"
#include "core/format/bitmap.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// By id, a fragment's new state, or nothing to remove it.
using FragmentEdits = std::map<std::uint32_t, std::optional<pb::DataFragment>>;

/// What row counts and feature flags need to know about some fragments.
struct FragmentTotals {
  enum Trait : std::uint32_t {
    kDeletionFile = 1U << 0,
    kOverlays = 1U << 1,
    kNoRowIds = 1U << 2,
    kSpilledLineage = 1U << 3,
    kUncounted = 1U << 4,  // Its count of rows, or of deleted rows, is missing or impossible.
  };

  static FragmentTotals of(const pb::DataFragment& fragment);
  /// The bit that stands for a data file's version in `file_versions`. Bit 0 is the legacy format.
  static std::uint32_t version_bit(std::uint32_t major, std::uint32_t minor);
  FragmentTotals& operator+=(const FragmentTotals& other);
  bool any(Trait trait) const { return (traits & trait) != 0; }

  std::uint64_t fragments = 0;
  std::uint64_t physical_rows = 0;
  std::uint64_t deleted_rows = 0;
  std::uint32_t traits = 0;         // Those that any fragment has.
  std::uint32_t file_versions = 0;  // Those that any data file has.
  std::int32_t max_field_id = -1;   // The highest that any data file holds.
};

/// An immutable list of fragments in order of id.
///
/// Fragments stay encoded, in chunks of neighbouring ids, and are decoded when asked for. Lists
/// share the chunks that they have in common, and a manifest is written straight from them.
class FragmentList {
 public:
  using Visitor = std::function<void(const pb::DataFragment&)>;

  /// A list of encoded fragments, which shares what it can with `similar`.
  static absl::StatusOr<FragmentList> parse(std::span<const std::string_view> encoded,
                                            const FragmentList& similar);

  FragmentList edited(const FragmentEdits& edits) const;

  std::size_t size() const { return totals_.fragments; }
  const FragmentTotals& totals() const { return totals_; }
  std::optional<std::uint32_t> min_id() const;
  std::optional<std::uint32_t> max_id() const;
  bool contains(std::uint64_t id) const;
  std::optional<pb::DataFragment> find(std::uint64_t id) const;
  Bitmap ids() const;
  void for_each(const Visitor& visit) const;
  std::vector<pb::DataFragment> all() const;

  /// Visits the fragments that this list has and `other` lacks or has in another state.
  /// Chunks that the two share cost nothing.
  void for_each_differing_from(const FragmentList& other, const Visitor& visit) const;

  /// The memory that this list takes on top of `other`.
  std::size_t bytes_beyond(const FragmentList& other) const;

  /// The list as the `fragments` field of an encoded manifest.
  Pieces encoded() const;

 private:
  class Chunk;
  using ChunkPtr = std::shared_ptr<const Chunk>;

  /// The chunk that `id` would belong to, or null.
  ChunkPtr chunk_for(std::uint64_t id) const;
  void push_back(ChunkPtr chunk);

  std::vector<ChunkPtr> chunks_;  // In order, none empty.
  FragmentTotals totals_;
};

}  // namespace tiltyard::core
