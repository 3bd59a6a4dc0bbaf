#include "core/upkeep/file_set.h"

#include <algorithm>

#include "core/base/uuid.h"
#include "core/change/transaction_files.h"
#include "core/format/paths.h"
#include "core/table/schema.h"

namespace tiltyard::core {
namespace {

constexpr std::string_view kIndicesPrefix = "_indices/";
constexpr std::size_t kUuidTextBytes = 36;

/// Calls `visit(path, has_base)` for what `version` names and `previous` may not.
template <class Visit>
void for_each_named_file(const TableState& version, const TableState& previous,
                         const Visit& visit) {
  visit(transaction_path(version.header.transaction_file()), false);
  for (const pb::IndexMetadata& entry : version.indices)
    visit(std::string(kIndicesPrefix) + uuid_text(entry.uuid().uuid()) + '/', entry.has_base_id());

  version.fragments.for_each_differing_from(previous.fragments, [&](const pb::DataFragment& one) {
    for_each_data_file(
        one, [&](const pb::DataFile& file) { visit("data/" + file.path(), file.has_base_id()); });
    // Lance does not say where files of row ids and stamps lie, so they are only ever spared.
    for (const pb::ExternalFile* file :
         {&one.external_row_ids(), &one.external_created_at_versions(),
          &one.external_last_updated_at_versions()}) {
      if (file->path().empty()) continue;
      visit(file->path(), true);
      visit("data/" + file->path(), true);
    }
    if (!one.has_deletion_file()) return;
    pb::DataFragment local;
    local.set_id(one.id());
    *local.mutable_deletion_file() = one.deletion_file();
    local.mutable_deletion_file()->clear_base_id();
    visit(deletion_path(version.header, local).value_or(""), one.deletion_file().has_base_id());
  });
}

/// Lance stores a file with other characters in its name under an escaped one.
bool is_file_in(std::string_view path, std::string_view folder, std::string_view suffix) {
  return path.starts_with(folder) && path.ends_with(suffix) &&
         check_file_name(path.substr(folder.size())).ok();
}

}  // namespace

bool has_blob_files(const pb::Manifest& header) {
  return std::ranges::any_of(header.fields(), is_blob_struct);
}

void FileSet::add_files_of(const TableState& version, const TableState& previous) {
  const bool keeps_data = has_blob_files(version.header);
  for_each_named_file(version, previous, [&](const std::string& path, bool has_base) {
    if (!has_base && !(keeps_data && path.starts_with("data/"))) add(path);
  });
}

void FileSet::add(std::string_view path) {
  const std::string_view index = path.substr(0, kIndicesPrefix.size() + kUuidTextBytes + 1);
  if (is_file_in(index.substr(0, index.size() - 1), kIndicesPrefix, "") &&
      index.size() == kIndicesPrefix.size() + kUuidTextBytes + 1 && index.ends_with('/')) {
    paths_.emplace(index, added_++);
  } else if (is_file_in(path, "data/", ".lance") || is_file_in(path, "_deletions/", ".bin") ||
             is_file_in(path, "_deletions/", ".arrow") ||
             is_file_in(path, "_transactions/", ".txn")) {
    paths_.emplace(path, added_++);
  }
}

void FileSet::spare_files_of(const TableState& version, const TableState& previous) {
  if (paths_.empty()) return;
  for_each_named_file(version, previous,
                      [this](const std::string& path, bool /*has_base*/) { spare(path); });
}

void FileSet::spare_data_files() {
  absl::erase_if(paths_, [](const auto& entry) { return entry.first.starts_with("data/"); });
}

std::vector<std::string> FileSet::paths() const {
  std::vector<std::string> ordered(added_);
  for (const auto& [path, place] : paths_) ordered[place] = path;
  std::erase(ordered, "");
  return ordered;
}

}  // namespace tiltyard::core
