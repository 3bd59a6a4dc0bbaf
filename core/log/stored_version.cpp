#include "core/log/stored_version.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/log/damage.h"
#include "core/log/marker.h"
#include "core/table/columns.h"
#include "core/table/manifest_file.h"

namespace tiltyard::core {

Link Link::of(const Frame& frame) {
  return {.version = frame.version(),
          .group = frame.header().group(),
          .inherited_group = frame.header().previous().group(),
          .inherited_version = frame.header().previous().version(),
          .framed = true};
}

bool Link::follows(const Link& parent) const {
  if (resets_marker) return true;
  // A frame names the log's true end, but another writer's version may show a marker that was
  // rolled back. So the groups cannot be compared. It is enough that the frame before is older than
  // the parent.
  if (framed && !parent.framed) return inherited_version < parent.version;
  return inherited_group == parent.group;
}

ManifestLog ManifestLog::of(const ManifestFile& file) {
  const std::uint64_t number = file.state->header.version();
  const absl::StatusOr<pb::LogMarker> marker = marker_of(file.state->header);
  absl::StatusOr<Frame> frame = corrupt("it is of another version");
  if (!file.prefix.empty()) {
    auto parsed = Frame::parse(file.prefix);
    if (!parsed.ok() || parsed->version() == number) frame = std::move(parsed);
  }

  ManifestLog log;
  if (frame.ok()) {
    // Only the frame has a checksum, so it is the one to believe.
    log.marker = frame->marker();
    if (!marker.ok() || !same(*marker, *log.marker))
      log.fault = corrupt("its marker is not that of its log frame");
    log.frame = std::make_shared<const Frame>(*std::move(frame));
  } else if (!marker.ok()) {
    log.fault = marker.status();
  } else {
    log.marker = *marker;
    // The first version of a branch or a clone has its parent's marker, but not its frame.
    if (marker->version() == number && !file.prefix.empty())
      log.fault = about("its log frame", frame.status());
  }
  return log;
}

absl::StatusOr<StoredVersion> StoredVersion::parse(std::uint64_t number, std::string_view bytes,
                                                   const FragmentList& similar) {
  ASSIGN_OR_RETURN(ManifestFile file, parse_manifest_file(bytes, similar));
  StoredVersion version{.state = file.state};
  if (version.number() != number) return corrupt("it says that it is version %d", version.number());
  ManifestLog log = ManifestLog::of(file);
  if (absl::IsDataLoss(log.fault))
    return corrupt("%s, and work goes on from a later version", with_remedy(log.fault).message());
  RETURN_IF_ERROR(log.fault);
  version.marker = *std::move(log.marker);
  version.frame = std::move(log.frame);
  if (!version.frame) version.transaction = std::move(file.transaction);
  return version;
}

bool StoredVersion::follows(const StoredVersion& parent) const {
  if (!link().follows(parent.link())) return false;
  if (!transaction || !transaction->has_update_config()) return true;
  // An UpdateConfig may have erased the marker, which then proves nothing. But it changes no
  // fragment or column, so its real parent must have the same ones.
  const TableState& before = *parent.state;
  bool same_fragments = state->fragments.size() == before.fragments.size();
  state->fragments.for_each_differing_from(before.fragments, [&](const pb::DataFragment& fragment) {
    const auto earlier = before.fragments.find(fragment.id());
    same_fragments = same_fragments && earlier &&
                     same_base_values(*earlier, fragment, state->header.fields()) &&
                     same(earlier->deletion_file(), fragment.deletion_file()) &&
                     earlier->overlays_size() == fragment.overlays_size();
  });
  const auto same_field = [](const pb::Field& a, const pb::Field& b) {
    return a.id() == b.id() && a.name() == b.name();
  };
  return same_fragments && state->next_fragment_id() == before.next_fragment_id() &&
         std::ranges::equal(state->header.fields(), before.header.fields(), same_field);
}

Link StoredVersion::link() const {
  if (frame) return Link::of(*frame);
  const bool resets = !transaction || transaction->has_restore() ||
                      transaction->update_config().has_table_metadata_updates() ||
                      transaction->operation_case() == pb::Transaction::OPERATION_NOT_SET;
  return {.version = number(),
          .group = marker.group(),
          .inherited_group = marker.group(),
          .inherited_version = marker.version(),
          .resets_marker = resets};
}

}  // namespace tiltyard::core
