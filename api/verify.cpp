// `Table::verify`
#include <string>
#include <vector>

#include "api/open_table.h"
#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "core/verify/manifest_checks.h"
#include "io/table/verify/file_checks.h"
#include "io/table/verify/index_checks.h"
#include "io/table/verify/log_checks.h"
#include "io/table/versions.h"
#include "tiltyard/table.h"

namespace tiltyard {
namespace api {
namespace {

constexpr int kVerifyAttempts = 4;

/// NotFound if cleanup took the version meanwhile, which would explain its missing files.
io::Task<absl::StatusOr<Verification>> verify_version(const io::Files& files, core::Naming naming,
                                                      std::uint64_t version,
                                                      core::Findings& findings) {
  Verification verification{.version = version};
  const auto stored = co_await io::read_version(files, naming, version, nullptr);
  if (findings.passes(stored.status())) {
    const core::StatePtr state = (*stored)->state;
    verification.fragments = state->fragments.size();
    verification.rows = Snapshot(state).row_count();
    core::verify_manifest(*state, findings);
    verification.files = co_await io::verify_files(files, state, findings);
    findings.passes(co_await io::verify_reuse_records(files, naming, state, findings));
  } else if (absl::IsUnimplemented(stored.status())) {
    co_return stored.status();
  }
  if (findings.problems().empty()) co_return verification;
  const std::vector<std::string> paths = {core::manifest_path(version, naming)};
  const auto sizes = co_await files.measure(paths);
  CO_RETURN_IF_ERROR(sizes.front().status());
  co_return verification;
}

io::Task<absl::StatusOr<Verification>> verify_table(const io::Files& files) {
  for (int attempt = 0; attempt < kVerifyAttempts; ++attempt) {
    CO_ASSIGN_OR_RETURN(const core::VersionListing latest, co_await io::list_versions(files));
    if (latest.version == 0) co_return absl::NotFoundError("there is no table");
    core::Findings findings;
    auto verification = co_await verify_version(files, latest.naming, latest.version, findings);
    if (absl::IsNotFound(verification.status())) continue;
    CO_RETURN_IF_ERROR(verification.status());

    io::LogView log(files);
    const absl::Status reached = co_await log.advance();
    if (is_table_replaced(reached)) {
      findings.problem("%s", reached.message());
    } else if (findings.passes(core::about("the log", reached))) {
      verification->log_records = co_await io::verify_log(files, log, findings);
    }
    CO_RETURN_IF_ERROR(findings.failure());
    verification->problems = findings.problems();
    verification->notes = findings.notes();
    co_return verification;
  }
  co_return absl::UnavailableError("cleanup removes each version before it has been checked");
}

}  // namespace
}  // namespace api

absl::StatusOr<Verification> Table::verify() const { return table_->block_on(api::verify_table); }

}  // namespace tiltyard
