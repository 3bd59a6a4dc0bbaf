#include "io/table/verify/name_checks.h"

#include <utility>

#include "core/base/status.h"
#include "core/change/transaction_files.h"
#include "core/table/columns.h"
#include "io/table/versions.h"

namespace tiltyard::io {
namespace {

/// How long before it joined the table a file may have been written.
constexpr std::uint64_t kVersionsSearchedForNames = 1024;

class SchemaHistory {
 public:
  SchemaHistory(const Files& files, core::Naming naming, core::StatePtr head)
      : files_(files), naming_(naming), head_(std::move(head)) {}

  Task<absl::Status> check(const core::FieldNames& names, const FileInFragment& file) const {
    CO_ASSIGN_OR_RETURN(const std::uint64_t joined, co_await first_version_with(file));
    std::uint64_t number = joined;
    for (; number > 0 && joined - number < kVersionsSearchedForNames; --number) {
      CO_ASSIGN_OR_RETURN(const core::StatePtr state, co_await state_at(number));
      if (state == nullptr) break;
      if (core::has_names(names, core::FieldTree(state->header.fields())))
        co_return absl::OkStatus();
    }

    const core::FieldTree table(head_->header.fields());
    const absl::Status misnamed = core::misnamed_column(names, table);
    if (number == 0) co_return misnamed;
    // A rename may lie in the versions that were not seen. But one that exchanges names is rare,
    // and must also have raced with the file's commit if the version before that was seen.
    if (!core::has_exchanged_names(names, file.entry, table)) co_return absl::OkStatus();
    if (joined - number > 1) co_return misnamed;
    co_return absl::UnimplementedError(absl::StrFormat(
        "%s, which is right only if it was renamed before version %d", misnamed.message(), joined));
  }

 private:
  /// Null if cleanup has taken it.
  Task<absl::StatusOr<core::StatePtr>> state_at(std::uint64_t number) const {
    const auto version = co_await read_version(files_, naming_, number, head_);
    if (absl::IsNotFound(version.status())) co_return core::StatePtr();
    CO_RETURN_IF_ERROR(version.status());
    co_return (*version)->state;
  }

  /// A version that has the file, where the one before lacks it or is gone.
  Task<absl::StatusOr<std::uint64_t>> first_version_with(const FileInFragment& file) const {
    std::uint64_t without = 0;
    std::uint64_t with = head_->header.version();
    while (with - without > 1) {
      const std::uint64_t middle = without + ((with - without) / 2);
      CO_ASSIGN_OR_RETURN(const core::StatePtr state, co_await state_at(middle));
      (state != nullptr && has_file(*state, file) ? with : without) = middle;
    }
    co_return with;
  }

  static bool has_file(const core::TableState& state, const FileInFragment& file) {
    const auto fragment = state.fragments.find(file.fragment);
    if (!fragment) return false;
    bool found = false;
    core::for_each_data_file(*fragment, [&](const pb::DataFile& held) {
      found = found || core::same_data_file(held, file.entry);
    });
    return found;
  }

  const Files& files_;
  core::Naming naming_;
  core::StatePtr head_;
};

}  // namespace

Task<Nothing> verify_column_names(const Files& files, core::StatePtr state, OtherNames suspects,
                                  core::Findings& findings) {
  if (suspects.empty()) co_return Nothing{};
  const auto listing = co_await list_versions(files);
  if (!findings.passes(listing.status())) co_return Nothing{};
  const SchemaHistory history(files, listing->naming, std::move(state));
  for (const auto& suspect : suspects) {
    const absl::Status status = co_await history.check(suspect.first, suspect.second);
    findings.passes(core::about("data file " + suspect.second.entry.path(), status));
  }
  co_return Nothing{};
}

}  // namespace tiltyard::io
