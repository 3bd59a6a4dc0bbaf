#include "core/table/snapshot_cache.h"

namespace tiltyard::core {

StatePtr SnapshotCache::find(std::uint64_t version) const {
  const auto found = by_version_.find(version);
  return found == by_version_.end() ? nullptr : found->second;
}

void SnapshotCache::add(StatePtr state, const TableState& similar) {
  // Decoded messages take several times their encoded size.
  std::size_t bytes = sizeof *state + (6 * state->header.ByteSizeLong()) +
                      state->fragments.bytes_beyond(similar.fragments);
  for (const auto& entry : state->indices) bytes += sizeof entry + (2 * entry.ByteSizeLong());

  const std::uint64_t version = state->header.version();
  by_version_.insert_or_assign(version, std::move(state));
  charges_.emplace_back(version, bytes);
  bytes_ += bytes;
  for (; !charges_.empty() && (charges_.size() > max_versions_ || bytes_ > max_bytes_);
       charges_.pop_front()) {
    by_version_.erase(charges_.front().first);
    bytes_ -= charges_.front().second;
  }
}

}  // namespace tiltyard::core
