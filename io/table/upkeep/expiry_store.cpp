#include "io/table/upkeep/expiry_store.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/upkeep/expiry_state.h"
#include "io/table/archive/archive.h"
#include "io/table/upkeep/manifest_reader.h"

namespace tiltyard::io {
namespace {

constexpr int kMaxStateLoads = 8;

std::string path_of_file_list(const std::string& name) {
  return core::kFileListsFolder + ('/' + name);
}

}  // namespace

absl::Status expiry_race_is_lost() {
  return core::stale("another coordinator is expiring versions too");
}

bool lost_expiry_race(const absl::Status& status) { return absl::IsAborted(status); }

Task<absl::StatusOr<std::uint64_t>> ExpiryStore::newest_sequence() const {
  const Listing listing{.folder = core::kExpiryFolder};
  CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files_->list(listing));
  std::uint64_t newest = 0;
  for (const Entry& entry : entries) {
    const std::optional<std::uint64_t> sequence = core::sequence_in(entry.name);
    if (!sequence || entry.name.find(".state") == std::string::npos) continue;
    if (!core::expiry_state_path(*sequence).ends_with(entry.name))
      co_return core::unsupported("%s/%s is of a later format", core::kExpiryFolder, entry.name);
    newest = std::max(newest, *sequence);
  }
  co_return newest;
}

Task<absl::Status> ExpiryStore::read(std::string path,
                                     google::protobuf::MessageLite& message) const {
  absl::Status status;
  for (int attempt = 0; attempt < kReadsBeforeDamage; ++attempt) {
    CO_ASSIGN_OR_RETURN(const Contents file,
                        co_await files_->read(path, Range::whole(core::kMaxManifestBytes)));
    status = core::decode_expiry_file(file.bytes, message);
    if (status.ok()) co_return status;
  }
  co_return core::corrupt("%s: %s. Remove %s/ to go on", path, status.message(),
                          core::kExpiryFolder);
}

Task<absl::StatusOr<bool>> ExpiryStore::is_of_table(const pb::VersionSurvey& survey,
                                                    core::Head head) const {
  if (survey.version() == 0) co_return true;
  ManifestReader manifests(*files_, head);
  CO_ASSIGN_OR_RETURN(const auto manifest, co_await manifests.at(survey.version()));
  if (manifest && manifest->state->version().fingerprint == survey.fingerprint()) co_return true;
  Archive archive(*files_, {}, Archive::OnTrim::kGoOn);
  CO_RETURN_IF_ERROR(co_await archive.refresh());
  CO_ASSIGN_OR_RETURN(const core::FramePtr frame,
                      co_await archive.frame_of_version(survey.version()));
  co_return frame != nullptr && frame->header().fingerprint() == survey.fingerprint();
}

Task<absl::StatusOr<bool>> ExpiryStore::load(core::Head head) {
  for (int attempt = 0; attempt < kMaxStateLoads; ++attempt) {
    CO_ASSIGN_OR_RETURN(const std::uint64_t newest, co_await newest_sequence());
    if (newest == sequence_) co_return false;
    pb::ExpiryState state;
    if (newest > 0) {
      // Nothing may be removed on the strength of a state that a power cut could take back.
      const std::vector<std::string> path = {core::expiry_state_path(newest)};
      absl::Status status = (co_await files_->sync(path)).front();
      if (status.ok()) status = co_await read(path.front(), state);
      if (absl::IsNotFound(status)) continue;
      CO_RETURN_IF_ERROR(status);
    }
    CO_ASSIGN_OR_RETURN(const bool is_ours, co_await is_of_table(state.survey(), head));
    if (!is_ours) {
      // A later state may have expired the version that would have confirmed this one.
      CO_ASSIGN_OR_RETURN(const std::uint64_t again, co_await newest_sequence());
      if (again != newest) continue;
      state.Clear();
    }
    sequence_ = newest;
    state_ = std::move(state);
    co_return true;
  }
  co_return absl::UnavailableError("the state of expiry changes too fast to be read");
}

Task<absl::Status> ExpiryStore::save(pb::ExpiryState next) {
  const File file{core::expiry_state_path(sequence_ + 1),
                  one_piece(core::encode_expiry_file(next))};
  const absl::Status created = co_await files_->create(file);
  if (absl::IsAlreadyExists(created)) co_return expiry_race_is_lost();
  CO_RETURN_IF_ERROR(created);
  // Older states are removed, so the name may have been free only because we are far behind.
  CO_ASSIGN_OR_RETURN(const std::uint64_t newest, co_await newest_sequence());
  if (newest != sequence_ + 1) co_return expiry_race_is_lost();
  sequence_ = newest;
  state_ = std::move(next);
  co_return absl::OkStatus();
}

Task<absl::Status> ExpiryStore::check_is_newest() const {
  CO_ASSIGN_OR_RETURN(const std::uint64_t newest, co_await newest_sequence());
  co_return newest == sequence_ ? absl::OkStatus() : expiry_race_is_lost();
}

Task<absl::StatusOr<std::string>> ExpiryStore::write_file_list(const pb::FileList& list,
                                                               std::uint64_t nonce) const {
  const std::string name = core::file_list_name(sequence_ + 1, nonce);
  const std::vector<File> file = {
      {path_of_file_list(name), one_piece(core::encode_expiry_file(list))}};
  CO_RETURN_IF_ERROR(co_await files_->write(file));
  co_return name;
}

Task<absl::StatusOr<pb::FileList>> ExpiryStore::read_file_list(std::string name) const {
  pb::FileList list;
  const absl::Status status = co_await read(path_of_file_list(name), list);
  // Another coordinator has seen to it. If it was lost instead, its files are left to the sweep.
  if (!absl::IsNotFound(status)) CO_RETURN_IF_ERROR(status);
  co_return list;
}

Task<absl::Status> ExpiryStore::tidy() const {
  std::vector<std::string> paths;
  for (const char* folder : {core::kExpiryFolder, core::kFileListsFolder}) {
    const Listing listing{.folder = folder};
    CO_ASSIGN_OR_RETURN(const std::vector<Entry> entries, co_await files_->list(listing));
    for (const Entry& entry : entries) {
      std::string path = folder + ('/' + entry.name);
      if (core::sequence_in(entry.name).value_or(sequence_ + 1) <= sequence_ &&
          path != core::expiry_state_path(sequence_) &&
          std::ranges::count(state_.removals(), entry.name, &pb::Removal::file_list) == 0)
        paths.push_back(std::move(path));
    }
  }
  if (paths.empty()) co_return absl::OkStatus();
  co_return co_await files_->remove(std::move(paths));
}

}  // namespace tiltyard::io
