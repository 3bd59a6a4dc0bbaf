#include "core/change/staged_files.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/status.h"
#include "core/change/header_edits.h"
#include "core/change/transaction_files.h"
#include "core/format/paths.h"
#include "core/table/fragment_files.h"

namespace tiltyard::core {
namespace {

/// A data file's base and path.
using DataFileKey = std::pair<std::optional<std::uint32_t>, std::string_view>;

DataFileKey data_file_key(const pb::DataFile& file) {
  return {file.has_base_id() ? std::optional(file.base_id()) : std::nullopt, file.path()};
}

/// The number of rows that each data file must have. For a file that is added to a fragment, that
/// includes the deleted rows. Writers easily leave those out, and Lance can then no longer scan the
/// table.
std::map<DataFileKey, std::uint64_t> rows_of_data_files(const Change& change) {
  std::map<DataFileKey, std::uint64_t> rows;
  const auto add_fragment = [&rows](const pb::DataFragment& fragment) {
    for (const auto& file : fragment.files()) rows[data_file_key(file)] = fragment.physical_rows();
  };
  const pb::Transaction& transaction = change.transaction;
  std::ranges::for_each(
      transaction.has_merge() ? transaction.merge().fragments() : post_images(transaction),
      add_fragment);
  for (const pb::DataFragment* fragment : new_fragments(transaction)) add_fragment(*fragment);
  for (const auto& group : transaction.data_replacement().replacements()) {
    rows[data_file_key(group.new_file())] = change.seen.at(group.fragment_id()).physical_rows();
  }
  for (const auto& group : transaction.data_overlay().groups()) {
    for (const pb::DataOverlayFile& overlay : group.overlays()) {
      rows[data_file_key(overlay.data_file())] = rows_of_overlay(overlay);
    }
  }
  return rows;
}

/// The schema that the change's files were written for.
const Fields& schema_of_new_files(const Change& change) {
  if (change.transaction.has_overwrite()) return change.transaction.overwrite().schema();
  if (change.transaction.has_merge()) return change.transaction.merge().schema();
  return change.read_state->header.fields();
}

absl::Status add_staged_data_files(const Change& change, NamedFiles& files) {
  pb::Manifest created;
  for (const auto& base : change.transaction.overwrite().initial_bases())
    RETURN_IF_ERROR(add_base(created, base));
  const pb::Manifest& manifest = change.read_state->exists() ? change.read_state->header : created;

  const Fields& schema = schema_of_new_files(change);
  const auto rows = rows_of_data_files(change);
  for (const pb::DataFile& file : change.files) {
    ASSIGN_OR_RETURN(const std::string path, data_path(manifest, file));
    files.push_back({.path = path,
                     .size = file.file_size_bytes(),
                     .footer = ExpectedFooter{&file, &schema, rows.at(data_file_key(file))}});
    add_blob_folder(file, path, schema, files);
  }
  return absl::OkStatus();
}

absl::Status add_staged_index_files(const Change& change, NamedFiles& files) {
  const pb::Manifest& manifest = change.read_state->header;
  const auto add = [&](const pb::IndexMetadata& entry) {
    RETURN_IF_ERROR(check_index_file_names(manifest, entry));
    return add_index_files(manifest, entry, files);
  };
  for (const auto& entry : change.transaction.create_index().new_indices()) {
    // Lance commits an index that is yet to be trained with no file, and covering nothing.
    const auto covered = Bitmap::parse(entry.fragment_bitmap());
    if (entry.files().empty() && covered.ok() && covered->empty()) continue;
    RETURN_IF_ERROR(add(entry));
  }
  for (const auto& remapped : change.transaction.rewrite().rewritten_indices()) {
    if (same(remapped.new_id(), remapped.old_id())) continue;
    pb::IndexMetadata entry;
    *entry.mutable_uuid() = remapped.new_id();
    *entry.mutable_files() = remapped.new_index_files();
    RETURN_IF_ERROR(add(entry));
  }
  return change.reuse_entry ? add(*change.reuse_entry) : absl::OkStatus();
}

absl::StatusOr<NamedFiles> restored_files(const TableState& restored, const TableState& read) {
  absl::Status names;
  restored.fragments.for_each_differing_from(read.fragments, [&](const pb::DataFragment& fragment) {
    names.Update(check_file_names(fragment));
  });
  RETURN_IF_ERROR(names);
  // Even those that the read version has: it may be a stock one that nobody has synced.
  return files_beyond(restored, {});
}

}  // namespace

absl::StatusOr<NamedFiles> staged_files(const Change& change) {
  if (change.restored) return restored_files(*change.restored, *change.read_state);
  NamedFiles files;
  RETURN_IF_ERROR(add_staged_data_files(change, files));
  RETURN_IF_ERROR(add_staged_index_files(change, files));
  return files;
}

}  // namespace tiltyard::core
