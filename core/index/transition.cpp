#include "core/index/transition.h"

#include <algorithm>
#include <cstdint>

#include <absl/strings/ascii.h>
#include <google/protobuf/unknown_field_set.h>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/index/reuse_history.h"

namespace tiltyard::core {
namespace {

using Digests = google::protobuf::RepeatedPtrField<pb::FragmentDigest>;

/// Adds the ids to `seen`, and returns the number of live rows.
absl::StatusOr<std::uint64_t> check_digests(const Digests& digests, Bitmap& seen) {
  std::uint64_t live_rows = 0;
  for (const auto& digest : digests) {
    const std::uint64_t id = digest.id();
    if (id > kMaxFragmentId) return corrupt("%d is too large for a fragment id", id);
    if (seen.contains(id)) return corrupt("fragment %d is listed twice", id);
    if (digest.physical_rows() > kMaxFragmentRows) {
      return corrupt("fragment %d has too many rows", id);
    }
    if (digest.num_deleted_rows() > digest.physical_rows()) {
      return corrupt("fragment %d has more deleted rows than rows", id);
    }
    seen.add(id);
    live_rows += digest.physical_rows() - digest.num_deleted_rows();
  }
  return live_rows;
}

absl::Status check_ordered_mapping(const pb::ReuseTransition& transition) {
  ASSIGN_OR_RETURN(RowsByFragment survivors,
                   parse_survivors(transition.ordered_compaction().survivors()));
  for (const auto& source : transition.sources()) {
    const Bitmap& offsets = survivors[source.id()];
    if (offsets.size() != source.physical_rows() - source.num_deleted_rows() ||
        !offsets.all_below(source.physical_rows())) {
      return corrupt("the surviving rows of fragment %d disagree with its digest", source.id());
    }
    survivors.erase(source.id());
  }
  if (survivors.empty()) return absl::OkStatus();
  return corrupt("rows survive from fragment %d, which is no source", survivors.begin()->first);
}

absl::Status check_partition_mapping(const pb::StablePartition& partition) {
  const std::string& id = partition.map_id();
  const auto digits = std::ranges::count_if(id, absl::ascii_isxdigit);
  if (digits != 32 || digits + std::ranges::count(id, '-') != std::ssize(id)) {
    return corrupt("the map_id of a row map is no uuid");
  }
  if (partition.map_size_bytes() == 0) return corrupt("row map %s has no size", id);
  return absl::OkStatus();
}

}  // namespace

Bitmap retired_by(const pb::Rewrite& rewrite) {
  Bitmap ids;
  for (const auto& group : rewrite.groups()) ids |= fragment_ids(group.old_fragments());
  return ids;
}

bool is_understood(const pb::ReuseTransition& transition) {
  return pb::ReuseTransition::GetReflection()->GetUnknownFields(transition).empty();
}

absl::Status check_transition(const pb::ReuseTransition& transition) {
  if (transition.sources().empty()) return corrupt("it has no source");
  if (transition.has_ordered_compaction() == transition.has_stable_partition()) {
    return corrupt("it does not have exactly one mapping");
  }
  Bitmap seen;
  ASSIGN_OR_RETURN(const std::uint64_t taken, check_digests(transition.sources(), seen));
  ASSIGN_OR_RETURN(const std::uint64_t given, check_digests(transition.destinations(), seen));
  for (const auto& destination : transition.destinations()) {
    if (destination.num_deleted_rows() != 0) {
      return corrupt("destination %d starts with deleted rows", destination.id());
    }
  }
  if (taken != given) {
    return corrupt("its sources have %d live rows and its destinations %d", taken, given);
  }
  return transition.has_ordered_compaction()
             ? check_ordered_mapping(transition)
             : check_partition_mapping(transition.stable_partition());
}

bool records_group(const pb::ReuseTransition& transition, const pb::RewriteGroup& group) {
  const auto match = [](const Digests& digests, const auto& fragments) {
    return std::equal(digests.begin(), digests.end(), fragments.begin(), fragments.end(),
                      [](const pb::FragmentDigest& digest, const pb::DataFragment& fragment) {
                        return digest.id() == fragment.id() &&
                               digest.physical_rows() == fragment.physical_rows();
                      });
  };
  return match(transition.sources(), group.old_fragments()) &&
         match(transition.destinations(), group.new_fragments());
}

}  // namespace tiltyard::core
