#include "io/table/staged_files.h"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/change/validate/fragment_checks.h"
#include "core/table/column_checker.h"
#include "io/store/location.h"
#include "io/table/blob_files.h"
#include "io/table/footer.h"

namespace tiltyard::io {
namespace {

using FileKind = core::NamedFile::Kind;

/// These bound the memory for the files' tails, and for the longer reads that a few files need.
constexpr std::size_t kFilesCheckedAtOnce = 1024;
constexpr std::size_t kLongChecksAtOnce = 64;

absl::Status check_size(const core::NamedFile& file, const absl::StatusOr<std::uint64_t>& size) {
  RETURN_IF_ERROR(size.status());
  if (file.size == 0 || file.size == *size) return absl::OkStatus();
  return core::invalid("%s has %d bytes, but the transaction says %d", file.path, *size, file.size);
}

Task<absl::Status> check_index_folder(const Files& store, std::string path) {
  if (is_absolute(path)) co_return absl::OkStatus();  // A store lists only under its root.
  const Listing listing{.folder = path, .limit = 1};
  CO_ASSIGN_OR_RETURN(const auto entries, co_await store.list(listing));
  co_return entries.empty() ? core::invalid("%s is missing, or has no file", path)
                            : absl::OkStatus();
}

/// Gives the file's blob columns.
absl::StatusOr<std::vector<std::uint32_t>> check_new_footer(const core::ExpectedFooter& expected,
                                                            const core::DataFileFooter& footer,
                                                            core::ColumnChecker& checker) {
  if (expected.rows != 0 && expected.rows != footer.rows) {
    return core::invalid("it has %d rows, but its fragment has %d to fill, deleted ones included",
                         footer.rows, expected.rows);
  }
  if (const auto stated = core::version_of(*expected.entry); stated != footer.version) {
    return core::invalid("it is of format %s, but the transaction says %s", footer.version.text(),
                         stated.text());
  }
  ASSIGN_OR_RETURN(auto columns, checker.check(*expected.entry, *expected.schema, footer));
  if (columns.other_names.empty()) return std::move(columns.blob_columns);
  return core::misnamed_column(columns.other_names, core::FieldTree(*expected.schema));
}

Task<absl::Status> check_new_data_file(const Files& store, const core::NamedFile& file,
                                       absl::StatusOr<Contents> tail,
                                       core::ColumnChecker& checker) {
  CO_RETURN_IF_ERROR(tail.status());
  CO_RETURN_IF_ERROR(check_size(file, tail->file_size));
  const auto reading = read_footer(store, file.path, *std::move(tail));
  CO_ASSIGN_OR_RETURN(const core::DataFileFooter footer, co_await reading);
  const auto blob_columns = check_new_footer(*file.footer, footer, checker);
  CO_RETURN_IF_ERROR(core::about(file.path, blob_columns.status()));
  if (blob_columns->empty()) co_return absl::OkStatus();
  const auto blobs = co_await check_blob_files(store, file.path, footer, *blob_columns);
  // Blobs that a newer Lance describes in another way cannot be checked, but they are still synced.
  co_return absl::IsUnimplemented(blobs.status()) ? absl::OkStatus() : blobs.status();
}

/// Appends a status for each file to `statuses`.
Task<Nothing> check_together(const Files& store, std::span<const core::NamedFile* const> files,
                             std::vector<absl::Status>& statuses) {
  std::vector<std::string> to_read;
  std::vector<std::string> to_measure;
  for (const core::NamedFile* file : files) {
    if (file->kind == FileKind::kFile) (file->footer ? to_read : to_measure).push_back(file->path);
  }
  std::vector<absl::StatusOr<Contents>> tails;
  std::vector<absl::StatusOr<std::uint64_t>> sizes;
  const auto range = Range::last(core::kDataFileTailGuess);
  if (!to_read.empty()) tails = co_await store.read_each(std::move(to_read), range);
  if (!to_measure.empty()) sizes = co_await store.measure(std::move(to_measure));

  auto tail = tails.begin();
  auto size = sizes.begin();
  core::ColumnChecker checker;
  std::deque<std::pair<std::size_t, Task<absl::Status>>> running;
  for (std::size_t next = 0; next < files.size() || !running.empty();) {
    if (next == files.size() || running.size() == kLongChecksAtOnce) {
      const absl::Status status = co_await running.front().second;
      statuses[running.front().first] = core::blame_caller(status);
      running.pop_front();
      continue;
    }
    const core::NamedFile& file = *files[next++];
    const std::size_t place = statuses.size();
    statuses.emplace_back();
    if (file.footer) {
      running.emplace_back(place, check_new_data_file(store, file, std::move(*tail++), checker));
    } else if (file.kind == FileKind::kIndexFolder) {
      running.emplace_back(place, check_index_folder(store, file.path));
    } else if (file.kind == FileKind::kFile) {
      statuses[place] = check_size(file, *size++);
    }
  }
  co_return Nothing{};
}

std::vector<const core::NamedFile*> files_of_all(const FileLists& lists) {
  std::vector<const core::NamedFile*> files;
  for (const auto& list : lists) {
    for (const core::NamedFile& file : list) files.push_back(&file);
  }
  return files;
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
  const std::vector<const core::NamedFile*> files = files_of_all(lists);
  std::vector<absl::Status> statuses;
  while (statuses.size() < files.size()) {
    const auto rest = std::span(files).subspan(statuses.size());
    const auto some = rest.first(std::min(rest.size(), kFilesCheckedAtOnce));
    co_await check_together(store, some, statuses);
  }
  co_return by_list(lists, statuses);
}

Task<std::vector<absl::Status>> sync_staged_files(const Files& store, FileLists lists) {
  const std::vector<const core::NamedFile*> files = files_of_all(lists);
  if (files.empty()) co_return std::vector<absl::Status>(lists.size());
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const core::NamedFile* file : files) paths.push_back(file->path);
  std::vector<absl::Status> statuses = co_await store.sync(std::move(paths));
  for (std::size_t i = 0; i < files.size(); ++i) {
    const bool has_no_blobs =
        files[i]->kind == FileKind::kBlobFolder && absl::IsNotFound(statuses[i]);
    if (has_no_blobs) statuses[i] = absl::OkStatus();
  }
  co_return by_list(lists, statuses);
}

}  // namespace tiltyard::io
