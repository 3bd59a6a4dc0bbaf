// The calls of Table that read the store on the calling thread.
#include <algorithm>
#include <utility>

#include "api/open_table.h"
#include "core/base/status.h"
#include "core/table/data_file_fragment.h"
#include "core/table/file_schema.h"
#include "core/table/schema.h"
#include "io/table/deletion_cache.h"
#include "io/table/footer.h"
#include "io/table/versions.h"
#include "tiltyard/table.h"

namespace tiltyard {
namespace {

constexpr std::string_view kDataFolder = "data/";

absl::StatusOr<core::DataFileFooter> footer_under_data(const api::OpenTable& table,
                                                       std::string_view path) {
  RETURN_IF_ERROR(core::check_relative_path(path));
  if (!path.starts_with(kDataFolder))
    return core::invalid("%s does not lie under the table's data/", std::string(path));
  return table.block_on(
      [&](const io::Files& files) { return io::read_footer(files, std::string(path)); });
}

absl::StatusOr<Fragment> fragment_under(const core::DataFileFooter& footer, std::string_view path,
                                        const core::Fields& schema) {
  auto fragment = core::fragment_of(footer, path.substr(kDataFolder.size()), schema);
  RETURN_IF_ERROR(core::about(std::string(path), fragment.status()));
  return fragment;
}

}  // namespace

absl::StatusOr<Snapshot> Table::snapshot_at(std::uint64_t version) const {
  const core::Head head = table_->pipeline->full_head();
  if (version == head.version()) return Snapshot(head.state);
  const auto stored = table_->block_on(
      [&](const io::Files& files) { return io::read_version_of(files, head, version); });
  if (absl::IsNotFound(stored.status()))
    return absl::NotFoundError(absl::StrFormat("the table has no version %d", version));
  RETURN_IF_ERROR(stored.status());
  return Snapshot((*stored)->state);
}

absl::StatusOr<std::vector<std::uint32_t>> Table::deleted_rows(const Snapshot& snapshot,
                                                               std::uint32_t fragment) const {
  const std::optional<Fragment> found = snapshot.fragment(fragment);
  if (!found)
    return absl::NotFoundError(
        absl::StrFormat("version %d has no fragment %d", snapshot.version().number, fragment));
  if (!found->has_deletion_file()) return std::vector<std::uint32_t>();
  const core::Deletions* unstored = snapshot.unstored_deletions_.get();
  if (unstored != nullptr && unstored->all().contains(core::Deletions::key_of(*found))) {
    return unstored->of(*found).value()->values();
  }
  ASSIGN_OR_RETURN(const auto offsets, table_->block_on([&](const io::Files& files) {
    return io::read_deletions(files, snapshot.state_, *found);
  }));
  return offsets->values();
}

absl::StatusOr<Fragment> Table::describe(std::string_view path) const {
  ASSIGN_OR_RETURN(const core::DataFileFooter footer, footer_under_data(*table_, path));
  const core::StatePtr head = table_->pipeline->head();
  if (!head->exists())
    return absl::NotFoundError("the table does not exist, so it has no schema; use inspect");
  return fragment_under(footer, path, head->header.fields());
}

absl::StatusOr<DescribedFile> Table::inspect(std::string_view path) const {
  ASSIGN_OR_RETURN(const core::DataFileFooter footer, footer_under_data(*table_, path));
  const auto stored = core::FileSchema::of(footer);
  RETURN_IF_ERROR(core::about(std::string(path), stored.status()));
  ASSIGN_OR_RETURN(Fragment fragment, fragment_under(footer, path, stored->schema().fields()));
  return DescribedFile{stored->schema(), std::move(fragment)};
}

}  // namespace tiltyard
