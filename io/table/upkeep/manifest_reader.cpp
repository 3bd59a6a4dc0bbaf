#include "io/table/upkeep/manifest_reader.h"

#include <string>
#include <utility>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/format/feature_flags.h"
#include "io/table/versions.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kMaxManifestsReadAhead = 32;

}  // namespace

Task<ManifestReader::Result> ManifestReader::at(std::uint64_t version) {
  const std::string path = core::manifest_path(version, naming_);
  absl::StatusOr<core::ManifestFile> manifest;
  for (int attempt = 0; attempt < kReadsBeforeDamage; ++attempt) {
    if (!fetched_.contains(version)) {
      auto read = co_await files_->read(path, Range::whole(core::kMaxManifestBytes));
      fetched_.emplace(version, std::move(read));
    }
    const absl::StatusOr<Contents> file = std::move(fetched_.extract(version).mapped());
    if (absl::IsNotFound(file.status())) co_return std::nullopt;
    CO_RETURN_IF_ERROR(file.status());
    manifest = core::parse_manifest_file(file->bytes, similar_->fragments);
    if (!absl::IsDataLoss(manifest.status())) break;
  }
  CO_RETURN_IF_ERROR(core::about(path, manifest.status()));
  const pb::Manifest& header = manifest->state->header;
  CO_RETURN_IF_ERROR(core::about(path, core::check_writable(header)));
  if (header.version() != version)
    co_return core::corrupt("%s says that it is version %d", path, header.version());
  if (!manifest->transaction) {
    CO_ASSIGN_OR_RETURN(manifest->transaction,
                        co_await read_transaction_file(*files_, header.transaction_file()));
  }
  similar_ = manifest->state;
  co_return *std::move(manifest);
}

Task<ManifestReader::Result> ManifestReader::first_from(std::uint64_t first, std::uint64_t last) {
  for (std::uint64_t version = skip_missing(first); version <= last;
       version = skip_missing(version + 1)) {
    if (!fetched_.contains(version)) co_await read_ahead(version, last);
    CO_ASSIGN_OR_RETURN(std::optional<core::ManifestFile> manifest, co_await at(version));
    if (manifest) co_return manifest;
    if (!listed_) CO_RETURN_IF_ERROR(co_await list());
  }
  co_return std::nullopt;
}

std::uint64_t ManifestReader::skip_missing(std::uint64_t version) const {
  if (!listed_) return version;
  const auto next = listed_->lower_bound(version);
  return next == listed_->end() ? version : *next;
}

Task<Nothing> ManifestReader::read_ahead(std::uint64_t first, std::uint64_t last) {
  fetched_.clear();
  width_ = versions_that_fit(*similar_, std::min(2 * width_, kMaxManifestsReadAhead));
  std::vector<std::uint64_t> versions;
  std::vector<std::string> paths;
  for (std::uint64_t version = first; version <= last && versions.size() < width_;
       version = skip_missing(version + 1)) {
    versions.push_back(version);
    paths.push_back(core::manifest_path(version, naming_));
  }
  auto files = co_await files_->read_each(std::move(paths), Range::whole(core::kMaxManifestBytes));
  for (std::size_t i = 0; i < versions.size(); ++i)
    fetched_.emplace(versions[i], std::move(files[i]));
  co_return Nothing{};
}

Task<absl::Status> ManifestReader::list() {
  const Listing listing{.folder = core::kVersionsFolder};
  CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files_->list(listing));
  listed_.emplace();
  for (const Entry& entry : entries) {
    if (const auto name = core::parse_manifest_name(entry.name)) listed_->insert(name->version);
  }
  co_return absl::OkStatus();
}

}  // namespace tiltyard::io
