#include "core/change/named_files.h"

#include <algorithm>
#include <set>
#include <utility>

#include <absl/strings/str_split.h>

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
    const absl::StatusOr<std::string> path = data_path(manifest, file);
    status.Update(path.status());
    if (!path.ok()) return;
    files.push_back({*path, file.file_size_bytes()});
    add_blob_folder(file, *path, manifest.fields(), files);
  });
  if (fragment.has_deletion_file()) {
    ASSIGN_OR_RETURN(std::string path, deletion_path(manifest, fragment));
    files.push_back({std::move(path)});
  }
  return status;
}

}  // namespace

void add_blob_folder(const pb::DataFile& file, std::string_view path, const Fields& schema,
                     NamedFiles& files) {
  const auto is_blob_in_file = [&file](const pb::Field& field) {
    return is_blob_struct(field) && std::ranges::count(file.fields(), field.id()) > 0;
  };
  if (std::ranges::none_of(schema, is_blob_in_file)) return;
  files.push_back({.path = blob_folder(path), .kind = NamedFile::Kind::kBlobFolder});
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
    files.push_back(
        {.path = inside.substr(0, inside.rfind('/')), .kind = NamedFile::Kind::kIndexFolder});
  }
  return absl::OkStatus();
}

absl::Status check_index_file_names(const pb::Manifest& manifest, const pb::IndexMetadata& entry) {
  // A segment may keep files in folders of its own.
  for (const pb::IndexFile& file : entry.files()) {
    RETURN_IF_ERROR(check_relative_path(file.path()));
    for (const absl::string_view part : absl::StrSplit(file.path(), '/')) {
      RETURN_IF_ERROR(check_file_name({part.data(), part.size()}));
    }
  }
  const auto history =
      is_reuse_entry(entry) ? external_history_path(manifest, entry) : std::nullopt;
  if (!history) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string inside, index_path(manifest, entry, "any"));
  return check_file_name(history->substr(inside.rfind('/') + 1));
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
