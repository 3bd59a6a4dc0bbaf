#include "core/change/staged_files.h"

#include <map>
#include <string_view>

#include "core/base/status.h"
#include "core/change/header_edits.h"

namespace tiltyard::core {
namespace {

/// By path, the number of rows that each file added to an existing fragment must have. That
/// includes the fragment's deleted rows. Writers easily leave those out, and Lance can then no
/// longer scan the table.
std::map<std::string_view, std::uint64_t> rows_of_column_files(const Change& change) {
  std::map<std::string_view, std::uint64_t> rows;
  const pb::Transaction& transaction = change.transaction;
  for (const auto& group : transaction.data_replacement().replacements()) {
    rows[group.new_file().path()] = change.seen.at(group.fragment_id()).physical_rows();
  }
  for (const auto& staged :
       transaction.has_merge() ? transaction.merge().fragments() : post_images(transaction)) {
    for (const auto& file : staged.files()) rows[file.path()] = staged.physical_rows();
  }
  return rows;
}

absl::Status add_staged_index_files(const Change& change, NamedFiles& files) {
  const TableState& read = *change.read_state;
  for (const auto& entry : change.transaction.create_index().new_indices()) {
    // Lance commits an index that is yet to be trained with no file, and covering nothing.
    const auto covered = Bitmap::parse(entry.fragment_bitmap());
    if (entry.files().empty() && covered.ok() && covered->empty()) continue;
    RETURN_IF_ERROR(add_index_files(read.header, entry, files));
  }
  for (const auto& remapped : change.transaction.rewrite().rewritten_indices()) {
    if (same(remapped.new_id(), remapped.old_id())) continue;
    pb::IndexMetadata entry;
    *entry.mutable_uuid() = remapped.new_id();
    *entry.mutable_files() = remapped.new_index_files();
    RETURN_IF_ERROR(add_index_files(read.header, entry, files));
  }
  return change.reuse_entry ? add_index_files(read.header, *change.reuse_entry, files)
                            : absl::OkStatus();
}

}  // namespace

absl::StatusOr<NamedFiles> staged_files(const Change& change) {
  if (change.restored) return files_beyond(*change.restored, *change.read_state);

  pb::Manifest created;
  for (const auto& base : change.transaction.overwrite().initial_bases())
    RETURN_IF_ERROR(add_base(created, base));
  const pb::Manifest& manifest = change.read_state->exists() ? change.read_state->header : created;

  NamedFiles files;
  const auto rows = rows_of_column_files(change);
  for (const pb::DataFile& file : change.files) {
    RETURN_IF_ERROR(add_data_file(manifest, file, files));
    if (const auto wanted = rows.find(file.path()); wanted != rows.end())
      files.back().rows = wanted->second;
  }
  RETURN_IF_ERROR(add_staged_index_files(change, files));
  return files;
}

}  // namespace tiltyard::core
