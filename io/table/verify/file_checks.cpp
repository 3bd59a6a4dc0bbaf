#include "io/table/verify/file_checks.h"

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/format/paths.h"
#include "core/index/audit.h"
#include "core/index/system_entries.h"
#include "core/verify/row_checks.h"
#include "io/table/deletion_cache.h"
#include "io/table/footer.h"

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
    for (const pb::IndexMetadata& segment : state_->indices) {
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
    for (const pb::DataFile& file : fragment.files()) {
      CO_RETURN_IF_ERROR(co_await check_data_file(file, fragment.physical_rows()));
    }
    for (const pb::DataOverlayFile& overlay : fragment.overlays()) {
      CO_RETURN_IF_ERROR(co_await check_data_file(overlay.data_file(), /*rows=*/0));
    }
    core::Bitmap deleted;
    if (fragment.has_deletion_file()) {
      ++count_;
      CO_ASSIGN_OR_RETURN(const auto offsets, co_await read_deletions(files_, state_, fragment));
      deleted = *offsets;
    }
    co_return state_->stable_row_ids() ? row_ids_.add(fragment, deleted) : absl::OkStatus();
  }

  Task<absl::Status> check_data_file(const pb::DataFile& file, std::uint64_t rows) {
    CO_ASSIGN_OR_RETURN(const std::string path, core::data_path(state_->header, file));
    // The footers of the legacy format are not read.
    if (file.file_major_version() < 2) co_return co_await check_size(path, file.file_size_bytes());
    ++count_;
    CO_ASSIGN_OR_RETURN(const core::DataFileFooter footer, co_await read_footer(files_, path));
    absl::Status status = core::check_stated_size(file.file_size_bytes(), footer.file_size);
    status.Update(core::check_footer(file, rows, footer));
    co_return core::about(path, status);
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
  std::uint64_t count_ = 0;
};

}  // namespace

Task<std::uint64_t> verify_files(Files files, core::StatePtr state, core::Findings& findings) {
  FileVerifier checks(std::move(files), std::move(state), findings);
  co_return co_await checks.run();
}

}  // namespace tiltyard::io
