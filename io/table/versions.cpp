#include "io/table/versions.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kNewestListed = 8;

absl::StatusOr<core::VersionListing> latest_among(const std::vector<Entry>& entries) {
  core::VersionListing latest;
  for (const Entry& entry : entries) {
    const auto name = core::parse_manifest_name(entry.name);
    if (!name) continue;
    if (!latest.tags.empty() && name->naming != latest.naming) {
      return core::corrupt("%s mixes the two ways of naming manifests", core::kVersionsFolder);
    }
    latest.naming = name->naming;
    latest.version = std::max(latest.version, name->version);
    latest.tags.emplace(name->version, entry.tag);
    if (latest.tags.size() > kNewestListed) latest.tags.erase(latest.tags.begin());
  }
  return latest;
}

}  // namespace

Task<absl::StatusOr<core::VersionListing>> list_versions(const Files& files, core::Naming likely) {
  // Lance's temporary files start with a dot, which sorts ahead of the digits.
  Listing listing{.folder = core::kVersionsFolder, .after = "0"};
  if (likely == core::Naming::kV2) {
    Listing first_few = listing;
    first_few.limit = kNewestListed;
    CO_ASSIGN_OR_RETURN(const auto entries, co_await files.list(first_few));
    CO_ASSIGN_OR_RETURN(core::VersionListing latest, latest_among(entries));
    if (entries.size() < kNewestListed ||
        (latest.version != 0 && latest.naming == core::Naming::kV2))
      co_return latest;
  }
  CO_ASSIGN_OR_RETURN(const auto entries, co_await files.list(listing));
  co_return latest_among(entries);
}

Task<absl::StatusOr<std::optional<pb::Transaction>>> read_transaction_file(const Files& files,
                                                                           std::string name) {
  if (!core::check_relative_path(name).ok()) co_return std::nullopt;
  const auto file =
      co_await files.read(core::transaction_path(name), Range::whole(core::kMaxTransactionBytes));
  if (absl::IsNotFound(file.status()) || absl::IsOutOfRange(file.status())) co_return std::nullopt;
  CO_RETURN_IF_ERROR(file.status());
  pb::Transaction transaction;
  if (!core::decode(file->bytes, transaction) || transaction.uuid().empty()) co_return std::nullopt;
  co_return transaction;
}

Task<absl::StatusOr<core::VersionPtr>> read_version(const Files& files, core::Naming naming,
                                                    std::uint64_t number, core::StatePtr similar) {
  const std::string path = core::manifest_path(number, naming);
  const core::FragmentList shared = similar ? similar->fragments : core::FragmentList();
  absl::StatusOr<core::StoredVersion> version;
  for (int attempt = 0; attempt < kReadsBeforeDamage; ++attempt) {
    CO_ASSIGN_OR_RETURN(const Contents file,
                        co_await files.read(path, Range::whole(core::kMaxManifestBytes)));
    version = core::StoredVersion::parse(number, file.bytes, shared);
    if (!absl::IsDataLoss(version.status())) break;
  }
  CO_RETURN_IF_ERROR(core::about(path, version.status()));
  if (!version->frame && !version->transaction) {
    CO_ASSIGN_OR_RETURN(
        version->transaction,
        co_await read_transaction_file(files, version->state->header.transaction_file()));
  }
  co_return std::make_shared<const core::StoredVersion>(*std::move(version));
}

Task<absl::StatusOr<core::VersionPtr>> read_version_of(const Files& files, core::Head head,
                                                       std::uint64_t number) {
  if (!head.state->exists()) {
    CO_ASSIGN_OR_RETURN(const core::VersionListing latest, co_await list_versions(files));
    head.naming = latest.naming;
  }
  co_return co_await read_version(files, head.naming, number, head.state);
}

Task<absl::Status> confirm_head(const Files& files, core::Naming naming,
                                const core::StoredVersion& head) {
  CO_ASSIGN_OR_RETURN(const core::VersionListing latest, co_await list_versions(files, naming));
  if (latest.version == head.number()) co_return absl::OkStatus();
  CO_ASSIGN_OR_RETURN(const auto next,
                      co_await read_version(files, naming, head.number() + 1, head.state));
  if (next->link().inherited_group == head.marker.group()) co_return absl::OkStatus();
  co_return absl::NotFoundError("the latest version keeps changing");
}

std::size_t versions_that_fit(const core::TableState& similar, std::size_t limit) {
  const std::size_t each = 1 + similar.fragments.bytes_beyond({});
  return std::clamp<std::size_t>(128 * core::kMiB / each, 1, std::max<std::size_t>(limit, 1));
}

void VersionWindow::offer(const std::vector<core::VersionPtr>& versions) {
  for (const auto& version : versions) read_.emplace(version->number(), version);
}

Task<absl::StatusOr<core::VersionPtr>> VersionWindow::get(std::uint64_t number,
                                                          std::uint64_t lowest) {
  if (const auto held = read_.find(number); held != read_.end()) co_return held->second;
  read_.clear();
  const std::size_t width = versions_that_fit(*similar_, std::min(widths_.first, widths_.most));
  widths_.first = 2 * width;
  std::vector<Task<absl::StatusOr<core::VersionPtr>>> reads;
  for (std::uint64_t i = 0; i < width && (i == 0 || number >= lowest + i); ++i) {
    reads.push_back(read_version(*files_, naming_, number - i, similar_));
  }
  for (std::size_t i = 0; i < reads.size(); ++i) {
    auto version = co_await reads[i];
    if (version.ok()) similar_ = (*version)->state;
    read_.emplace(number - i, std::move(version));
  }
  co_return read_.at(number);
}

std::vector<core::VersionPtr> VersionWindow::versions() const {
  std::vector<core::VersionPtr> versions;
  for (const auto& [number, version] : read_) {
    if (version.ok()) versions.push_back(*version);
  }
  return versions;
}

}  // namespace tiltyard::io
