#include "core/publish/lineage.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "core/change/transaction_files.h"
#include "core/format/paths.h"

namespace tiltyard::core {
namespace {

constexpr std::ptrdiff_t kWideSampleFragments = 256;

std::set<std::string> files_of_fragment(const TableState& state, std::uint32_t id) {
  std::set<std::string> paths;
  const auto add = [&paths](absl::StatusOr<std::string> path) {
    if (path.ok()) paths.insert(*std::move(path));
  };
  const std::optional<pb::DataFragment> fragment = state.fragments.find(id);
  if (!fragment) return paths;
  for_each_data_file(*fragment, [&](const pb::DataFile& file) {
    if (!file.has_base_id() && check_file_name(file.path()).ok())
      add(data_path(state.header, file));
  });
  if (fragment->has_deletion_file() && !fragment->deletion_file().has_base_id())
    add(deletion_path(state.header, *fragment));
  return paths;
}

}  // namespace

std::vector<std::string> own_files_of(const Head& head) {
  if (!head.state->exists()) return {};
  std::vector<std::string> paths = {manifest_path(head.version(), head.naming)};
  const std::string& transaction = head.state->header.transaction_file();
  if (check_relative_path(transaction).ok()) paths.push_back(transaction_path(transaction));
  return paths;
}

std::vector<std::string> inherited_files(const TableState& head, const TableState& next,
                                         Sample sample) {
  const std::optional<std::uint32_t> oldest = next.fragments.min_id();
  const std::optional<std::uint32_t> newest = head.fragments.max_id();
  if (!oldest || !newest) return {};
  std::set<std::uint32_t> ids = {*oldest, *newest};
  if (sample == Sample::kWide) {
    const std::vector<std::uint32_t> all = head.fragments.ids().values();
    ids.insert(all.end() - std::min(std::ssize(all), kWideSampleFragments), all.end());
  }
  std::vector<std::string> paths;
  for (const std::uint32_t id : ids) {
    std::ranges::set_intersection(files_of_fragment(head, id), files_of_fragment(next, id),
                                  std::back_inserter(paths));
  }
  return paths;
}

LineageVerdict lineage_of(const LineageEvidence& evidence) {
  // Under a newer version, cleanup may have removed any of our files.
  if (!evidence.ours_is_newest)
    return evidence.identity_changed ? LineageVerdict::kReplaced : LineageVerdict::kSameTable;
  if (evidence.file_has_vanished || (evidence.identity_changed && evidence.has_older_version))
    return LineageVerdict::kOrphan;
  // Each of these alone can be seen on a table whose true head is our manifest: somebody has
  // removed `_tiltyard/`, a cleanup has taken unverified files, or a file was lost earlier.
  // Withdrawing it would then lose commits.
  const std::array signs = {evidence.identity_changed, evidence.lacks_own_transaction,
                            evidence.lacks_inherited_file};
  const auto seen = std::ranges::count(signs, true);
  if (seen == 0) return LineageVerdict::kSameTable;
  return seen == 1 ? LineageVerdict::kReplaced : LineageVerdict::kOrphan;
}

}  // namespace tiltyard::core
