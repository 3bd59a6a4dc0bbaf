#include "io/table/staged_files.h"

#include <map>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "io/store/location.h"
#include "io/table/footer.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kFootersReadAtOnce = 64;

absl::Status check_size(const core::NamedFile& file, const absl::StatusOr<std::uint64_t>& size) {
  RETURN_IF_ERROR(size.status());
  if (file.size == 0 || file.size == *size) return absl::OkStatus();
  return core::invalid("%s has %d bytes, but the transaction says %d", file.path, *size, file.size);
}

Task<absl::Status> check_folder(const Files& store, std::string path) {
  if (is_absolute(path)) co_return absl::OkStatus();  // A store lists only under its root.
  const Listing listing{.folder = path, .limit = 1};
  CO_ASSIGN_OR_RETURN(const auto entries, co_await store.list(listing));
  co_return entries.empty() ? core::invalid("%s is missing, or has no file", path)
                            : absl::OkStatus();
}

Task<absl::Status> check_rows(const Files& store, const core::NamedFile& file) {
  const auto footer = co_await read_footer(store, file.path);
  // As with any data file, tiltyard does not vouch for contents that it cannot make out.
  if (absl::IsDataLoss(footer.status()) || absl::IsUnimplemented(footer.status()))
    co_return absl::OkStatus();
  CO_RETURN_IF_ERROR(footer.status());
  if (footer->rows == file.rows) co_return absl::OkStatus();
  co_return core::invalid("%s has %d rows, but its fragment has %d, deleted ones included",
                          file.path, footer->rows, file.rows);
}

/// A status for each list, from one for each of their files.
std::vector<absl::Status> by_list(const FileLists& lists,
                                  const std::vector<absl::Status>& by_file) {
  std::vector<absl::Status> statuses(lists.size());
  auto status = by_file.begin();
  for (std::size_t i = 0; i < lists.size(); ++i) {
    for (std::size_t n = lists[i].size(); n > 0; --n) statuses[i].Update(*status++);
  }
  return statuses;
}

}  // namespace

Task<std::vector<absl::Status>> check_staged_files(const Files& store, FileLists lists) {
  std::vector<const core::NamedFile*> files;
  std::vector<std::string> paths;
  for (const auto& list : lists) {
    for (const core::NamedFile& file : list) {
      files.push_back(&file);
      if (!file.is_folder) paths.push_back(file.path);
    }
  }
  if (files.empty()) co_return std::vector<absl::Status>(lists.size());
  const auto sizes = co_await store.measure(std::move(paths));
  auto size = sizes.begin();
  std::vector<absl::Status> statuses(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i]->is_folder) {
      statuses[i] = co_await check_folder(store, files[i]->path);
    } else {
      statuses[i] = check_size(*files[i], *size++);
    }
  }
  for (std::size_t next = 0; next < files.size();) {
    std::map<std::size_t, Task<absl::Status>> reads;
    for (; next < files.size() && reads.size() < kFootersReadAtOnce; ++next) {
      if (files[next]->rows != 0 && statuses[next].ok())
        reads.emplace(next, check_rows(store, *files[next]));
    }
    for (const auto& read : reads) statuses[read.first] = co_await read.second;
  }
  co_return by_list(lists, statuses);
}

Task<std::vector<absl::Status>> sync_staged_files(const Files& store, FileLists lists) {
  std::vector<std::string> paths;
  for (const auto& list : lists) {
    for (const core::NamedFile& file : list) paths.push_back(file.path);
  }
  if (paths.empty()) co_return std::vector<absl::Status>(lists.size());
  co_return by_list(lists, co_await store.sync(std::move(paths)));
}

}  // namespace tiltyard::io
