#include "core/staging_area/view.h"

#include <utility>

#include "core/base/status.h"
#include "core/format/paths.h"
#include "core/manifest/apply_change.h"
#include "core/manifest/check_applicable.h"
#include "core/table/manifest_file.h"

namespace tiltyard::core {
namespace {

/// The bits that are set in every view's version number. Lance takes any version with the top bit
/// set for a detached one. Setting the top 12 also makes it, as a signed integer, a negative number
/// small enough for JavaScript to hold exactly.
constexpr std::uint64_t kViewVersionBits = ~std::uint64_t{0} << 52;

std::uint64_t fragment_id_of(const Deletions::Key& key) { return std::get<0>(key); }

}  // namespace

absl::StatusOr<NextView> next_view(const View& view, const Change& change, const TableState& pinned,
                                   const Deletions& deletions, const std::string& seed) {
  // All the stages will be committed in one version. So each is applied as if it made the version
  // after the pinned one, and stamps its rows with that number.
  auto base = std::make_shared<TableState>(*view.state);
  base->header.set_version(pinned.header.version());
  Draft draft(std::move(base), seed);
  DraftDeletions grown(deletions, pinned.header.version(), hash64(seed));
  Outcome receipt;
  RETURN_IF_ERROR(check_applicable(change, draft, grown));
  ASSIGN_OR_RETURN(Change applied, apply_change(change, context_of(change), draft, grown, receipt));

  Deletions unstored = std::move(grown).write(draft);
  for (const auto& [key, offsets] : view.unstored->all()) {
    if (!change.rows.contains(fragment_id_of(key))) unstored.add(key, offsets);
  }
  ASSIGN_OR_RETURN(TableState state, finish(draft, {}));
  state.header.set_version(kViewVersionBits | hash64(seed));
  *state.header.mutable_timestamp() = pinned.header.timestamp();
  return NextView{.view = {.state = std::make_shared<const TableState>(std::move(state)),
                           .unstored = std::make_shared<const Deletions>(std::move(unstored))},
                  .applied = std::move(applied.transaction)};
}

std::vector<NewFile> unstored_files(const View& view) {
  std::vector<NewFile> files;
  files.reserve(view.unstored->all().size());
  for (const auto& [key, offsets] : view.unstored->all()) {
    const pb::DataFragment fragment = view.state->fragments.find(fragment_id_of(key)).value();
    files.push_back(
        {deletion_path(view.state->header, fragment).value(), offsets.value()->serialize()});
  }
  return files;
}

std::string serialized_manifest(const View& view) {
  return join(view.state->fragments.encoded()) + encode(view.state->header);
}

std::optional<NewFile> detached_manifest(const View& view) {
  const std::uint64_t version = view.state->header.version();
  if (version < kViewVersionBits) return std::nullopt;
  return NewFile{absl::StrFormat("%s/d%d.manifest", kVersionsFolder, version),
                 join(encode_manifest_file(*view.state, {}, {}))};
}

}  // namespace tiltyard::core
