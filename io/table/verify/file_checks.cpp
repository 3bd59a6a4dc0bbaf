#include "io/table/verify/file_checks.h"

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/change/named_files.h"
#include "core/format/paths.h"
#include "core/index/audit.h"
#include "core/index/system_entries.h"
#include "core/table/column_checker.h"
#include "core/table/fragment_files.h"
#include "core/verify/row_checks.h"
#include "io/table/blob_files.h"
#include "io/table/deletion_cache.h"
#include "io/table/footer.h"
#include "io/table/verify/name_checks.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kFragmentsVerifiedAtOnce = 32;

class FileVerifier {
 public:
  FileVerifier(Files files, core::StatePtr state, core::Findings& findings)
      : files_(std::move(files)),
        state_(std::move(state)),
        findings_(&findings),
        row_ids_(state_->header) {}

  Task<std::uint64_t> run() {
    // Findings are taken in order, so that a table always gets the same report.
    std::deque<Task<absl::Status>> running;
    const std::vector<std::uint32_t> ids = state_->fragments.ids().values();
    for (std::size_t next = 0; next < ids.size() || !running.empty();) {
      if (next < ids.size() && running.size() < kFragmentsVerifiedAtOnce) {
        running.push_back(check_fragment(state_->fragments.find(ids[next++]).value()));
        continue;
      }
      findings_->passes(co_await running.front());
      running.pop_front();
      if (!findings_->failure().ok()) co_return count_;
    }
    row_ids_.finish(*findings_);
    const auto names = verify_column_names(files_, state_, std::move(other_names_), *findings_);
    co_await names;
    note_possible_nulls();
    for (const pb::IndexMetadata& segment : state_->indices) {
      findings_->passes(core::check_index_file_names(state_->header, segment));
      for (const pb::IndexFile& file : segment.files()) {
        findings_->passes(co_await check_size(
            core::index_path(state_->header, segment, file.path()), file.size_bytes()));
      }
    }
    findings_->passes(co_await check_index_list());
    co_return count_;
  }

 private:
  Task<absl::Status> check_fragment(pb::DataFragment fragment) {
    CO_RETURN_IF_ERROR(core::check_file_names(fragment));
    std::vector<std::pair<const pb::DataFile*, std::uint64_t>> files_and_rows;
    for (const pb::DataFile& file : fragment.files()) {
      files_and_rows.emplace_back(&file, fragment.physical_rows());
    }
    for (const pb::DataOverlayFile& overlay : fragment.overlays()) {
      files_and_rows.emplace_back(&overlay.data_file(), core::rows_of_overlay(overlay));
    }
    // A file that cannot be checked must not hide a problem in the rest of its fragment.
    absl::Status unchecked;
    for (const auto& [file, rows] : files_and_rows) {
      const absl::Status status = co_await check_data_file(fragment.id(), *file, rows);
      if (!status.ok() && !absl::IsUnimplemented(status)) co_return status;
      unchecked.Update(status);
    }
    core::Bitmap deleted;
    if (fragment.has_deletion_file()) {
      ++count_;
      CO_ASSIGN_OR_RETURN(const auto offsets, co_await read_deletions(files_, state_, fragment));
      deleted = *offsets;
    }
    if (state_->stable_row_ids()) {
      CO_RETURN_IF_ERROR(row_ids_.add(fragment, deleted));
    }
    co_return unchecked;
  }

  Task<absl::Status> check_data_file(std::uint64_t fragment, const pb::DataFile& file,
                                     std::uint64_t rows) {
    CO_ASSIGN_OR_RETURN(const std::string path, core::data_path(state_->header, file));
    // The footers of the legacy format are not read. Lance records wrong sizes for it, and ignores
    // them.
    if (core::version_of(file).major < 2) co_return co_await check_size(path, /*stated=*/0);
    ++count_;
    CO_ASSIGN_OR_RETURN(const core::DataFileFooter footer, co_await read_footer(files_, path));
    absl::Status status = core::check_stated_size(file.file_size_bytes(), footer.file_size);
    status.Update(core::check_footer(file, rows, footer));
    CO_RETURN_IF_ERROR(core::about(path, status));

    const auto columns = columns_.check(file, state_->header.fields(), footer);
    CO_RETURN_IF_ERROR(core::about(path, columns.status()));
    if (!columns->other_names.empty()) keep_first(columns->other_names, fragment, file);
    for (const std::int32_t id : columns->may_hold_nulls) may_hold_nulls_[id].insert(fragment);
    const auto blobs = co_await check_blob_files(files_, path, footer, columns->blob_columns);
    count_ += blobs.value_or(0);
    co_return blobs.status();
  }

  void note_possible_nulls() {
    const core::FieldTree schema(state_->header.fields());
    for (const auto& [id, fragments] : may_hold_nulls_) {
      findings_->note(
          "a file of fragment %d, and of %d more, allows nulls in \"%s\", which the table does "
          "not. Lance cannot scan the table if there is one",
          *fragments.begin(), fragments.size() - 1, schema.path(id));
    }
  }

  void keep_first(const core::FieldNames& names, std::uint64_t fragment, const pb::DataFile& file) {
    const auto [kept, is_new] = other_names_.try_emplace(names);
    if (is_new || fragment < kept->second.fragment) kept->second = {fragment, file};
  }

  Task<absl::Status> check_size(absl::StatusOr<std::string> path, std::uint64_t stated) {
    ++count_;
    CO_RETURN_IF_ERROR(path.status());
    const std::vector<std::string> paths = {*path};
    const auto sizes = co_await files_.measure(paths);
    CO_ASSIGN_OR_RETURN(const std::uint64_t size, sizes.front());
    co_return core::about(*path, core::check_stated_size(stated, size));
  }

  Task<absl::Status> check_index_list() {
    const pb::IndexMetadata* entry = core::find_reuse_entry(state_->indices);
    std::optional<std::string> path;
    if (entry != nullptr) path = core::external_history_path(state_->header, *entry);
    Contents history;
    if (path) {
      const auto whole = Range::whole(core::kMaxManifestBytes);
      CO_ASSIGN_OR_RETURN(history, co_await files_.read(*path, whole));
    }
    const core::FileLookup lookup = [&](const std::string& /*path*/) {
      return std::string_view(history.bytes);
    };
    for (const std::string& problem : core::audit_indices(*state_, lookup)) {
      findings_->problem("%s", problem);
    }
    co_return absl::OkStatus();
  }

  Files files_;
  core::StatePtr state_;
  core::Findings* findings_;
  core::RowIdChecker row_ids_;
  core::ColumnChecker columns_;
  OtherNames other_names_;
  /// By field id, the fragments.
  std::map<std::int32_t, std::set<std::uint64_t>> may_hold_nulls_;
  std::uint64_t count_ = 0;
};

}  // namespace

Task<std::uint64_t> verify_files(Files files, core::StatePtr state, core::Findings& findings) {
  FileVerifier checks(std::move(files), std::move(state), findings);
  co_return co_await checks.run();
}

}  // namespace tiltyard::io
