// Stock-like indices. A segment's one file holds the value that it saw for each row.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "simulations/stock/scan.h"
#include "tiltyard/system_index.pb.h"

namespace tiltyard::sim {

inline constexpr const char* kReuseEntry = "__lance_frag_reuse";
inline constexpr const char* kBTreeType = "/lance.table.BTreeIndexDetails";
inline constexpr const char* kBitmapType = "/lance.table.BitmapIndexDetails";
/// A zone map knows rows by their address, even in a table with stable row ids.
inline constexpr const char* kZoneMapType = "/lance.index.pb.ZoneMapIndexDetails";

/// By row id, or by the bits of a row address.
using IndexEntries = std::map<std::uint64_t, Value>;

/// A segment as a query loads it: moved forward through the reuse history.
struct Segment {
  const pb::IndexMetadata* metadata = nullptr;
  Ids coverage;
  IndexEntries entries;
  /// The addresses to which reuse records have moved entries.
  std::set<std::uint64_t> redirected;
};

/// The key under which `segment` stores `row`: its row id or its address.
std::uint64_t reference_to(const Row& row, const pb::IndexMetadata& segment, const Scan& scan);

std::string encode_entries(const IndexEntries& entries);
bool has_tagged_history(const Scan& scan);
pb::ReuseHistory reuse_history_of(const Scan& scan);
std::vector<Segment> load_segments(const Disk& disk, const Scan& scan);

}  // namespace tiltyard::sim
