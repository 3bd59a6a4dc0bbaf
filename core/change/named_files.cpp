#include "core/change/named_files.h"

#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/change/transaction_files.h"
#include "core/format/paths.h"
#include "core/index/reuse_history.h"
#include "core/index/system_entries.h"

namespace tiltyard::core {
namespace {

absl::Status add_fragment_files(const pb::Manifest& manifest, const pb::DataFragment& fragment,
                                NamedFiles& files) {
  absl::Status status;
  for_each_data_file(fragment, [&](const pb::DataFile& file) {
    status.Update(add_data_file(manifest, file, files));
  });
  if (fragment.has_deletion_file()) {
    ASSIGN_OR_RETURN(std::string path, deletion_path(manifest, fragment));
    files.push_back({std::move(path)});
  }
  return status;
}

}  // namespace

absl::Status add_data_file(const pb::Manifest& manifest, const pb::DataFile& file,
                           NamedFiles& files) {
  ASSIGN_OR_RETURN(std::string path, data_path(manifest, file));
  files.push_back({std::move(path), file.file_size_bytes()});
  return absl::OkStatus();
}

absl::Status add_index_files(const pb::Manifest& manifest, const pb::IndexMetadata& entry,
                             NamedFiles& files) {
  if (is_system_entry(entry)) {
    auto history = is_reuse_entry(entry) ? external_history_path(manifest, entry) : std::nullopt;
    if (history) files.push_back({*std::move(history)});
    return absl::OkStatus();
  }
  for (const auto& file : entry.files()) {
    ASSIGN_OR_RETURN(std::string path, index_path(manifest, entry, file.path()));
    files.push_back({std::move(path), file.size_bytes()});
  }
  if (entry.files().empty()) {
    ASSIGN_OR_RETURN(const std::string inside, index_path(manifest, entry, "any"));
    files.push_back({.path = inside.substr(0, inside.rfind('/')), .is_folder = true});
  }
  return absl::OkStatus();
}

absl::StatusOr<NamedFiles> files_beyond(const TableState& state, const TableState& other) {
  NamedFiles files;
  absl::Status status;
  state.fragments.for_each_differing_from(other.fragments, [&](const pb::DataFragment& fragment) {
    status.Update(add_fragment_files(state.header, fragment, files));
  });
  std::set<std::string> shared;
  for (const auto& entry : other.indices) shared.insert(entry.uuid().uuid());
  for (const auto& entry : state.indices) {
    if (!shared.contains(entry.uuid().uuid()))
      status.Update(add_index_files(state.header, entry, files));
  }
  RETURN_IF_ERROR(status);
  return files;
}

}  // namespace tiltyard::core
