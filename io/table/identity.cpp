#include "io/table/identity.h"

#include <utility>

#include "core/base/status.h"
#include "core/base/table_replaced.h"

namespace tiltyard::io {
namespace {

constexpr std::uint64_t kMaxIdentityBytes = 4096;
/// A wrong identity ends a table's handle for good, so a read is believed only when another agrees.
constexpr int kIdentityReads = 4;

Task<absl::StatusOr<std::string>> read_identity_once(const Files& files) {
  auto file = co_await files.read(kIdentityPath, Range::whole(kMaxIdentityBytes));
  if (absl::IsNotFound(file.status())) co_return std::string();
  CO_RETURN_IF_ERROR(file.status());
  if (file->bytes.ends_with('\n')) co_return std::move(file->bytes);
  co_return absl::UnavailableError(absl::StrFormat(
      "%s was read cut short. If that lasts, `tiltyard repair` can set the damage aside",
      kIdentityPath));
}

}  // namespace

Task<absl::StatusOr<std::string>> read_identity(const Files& files) {
  for (int attempt = 0; attempt < kIdentityReads; ++attempt) {
    const auto other_read = read_identity_once(files);
    CO_ASSIGN_OR_RETURN(std::string identity, co_await read_identity_once(files));
    CO_ASSIGN_OR_RETURN(const std::string other, co_await other_read);
    if (identity == other) co_return identity;
  }
  co_return absl::UnavailableError(
      absl::StrFormat("%s reads differently each time", kIdentityPath));
}

Task<absl::StatusOr<std::string>> ensure_identity(const Files& files, std::string uuid) {
  const std::string fresh = "1 " + uuid + "\n";
  const File file{kIdentityPath, one_piece(fresh)};
  const absl::Status created = co_await files.create(file);
  if (created.ok()) co_return fresh;
  CO_ASSIGN_OR_RETURN(std::string identity, co_await read_identity(files));
  if (identity.empty()) co_return created;
  // Whoever made it may not have got as far as syncing it.
  const std::vector<std::string> paths = {kIdentityPath};
  const auto synced = co_await files.sync(paths);
  CO_RETURN_IF_ERROR(synced.front());
  co_return identity;
}

Task<absl::Status> check_identity(const Files& files, std::string identity) {
  CO_ASSIGN_OR_RETURN(std::string found, co_await read_identity_once(files));
  if (found != identity) {
    CO_ASSIGN_OR_RETURN(found, co_await read_identity(files));
  }
  co_return found == identity ? absl::OkStatus() : core::table_replaced();
}

}  // namespace tiltyard::io
