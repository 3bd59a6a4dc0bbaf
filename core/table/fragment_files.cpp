#include "core/table/fragment_files.h"

#include <algorithm>
#include <cstdint>

#include "core/base/status.h"
#include "core/format/bitmap.h"
#include "core/format/paths.h"
#include "core/table/columns.h"

namespace tiltyard::core {
namespace {

template <class Element, class Predicate>
bool erase_elements(google::protobuf::RepeatedPtrField<Element>& elements, Predicate unwanted) {
  const auto kept_end = std::remove_if(elements.begin(), elements.end(), unwanted);
  const bool any = kept_end != elements.end();
  elements.erase(kept_end, elements.end());
  return any;
}

bool file_lists_field(const pb::DataFile& file, std::int32_t id) {
  return std::ranges::find(file.fields(), id) != file.fields().end();
}

/// Refuses a file that replaces a struct but only some of its children. A 2.0 file gives the struct
/// a column of its own, and once that is superseded the children left in the old file cannot be
/// read.
absl::Status check_no_child_is_orphaned(const pb::DataFile& held, const pb::DataFile& file,
                                        const FieldTree& schema) {
  for (const std::int32_t id : held.fields()) {
    if (file_lists_field(file, id)) continue;
    for (const std::int32_t ancestor : schema.ancestors(id)) {
      if (file_lists_field(held, ancestor) && file_lists_field(file, ancestor)) {
        return invalid("data file %s replaces %s without %s", file.path(), schema.path(ancestor),
                       schema.path(id));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

const pb::DataFile* find_file(const pb::DataFragment& fragment, const pb::DataFile& file) {
  for (const pb::DataFile& held : fragment.files()) {
    if (same_data_file(held, file)) return &held;
  }
  return nullptr;
}

bool holds_any_field(const pb::DataFile& file, const FieldTree& schema) {
  return std::ranges::any_of(file.fields(), [&schema](int id) { return schema.contains(id); });
}

std::uint64_t rows_of_overlay(const pb::DataOverlayFile& overlay) {
  if (!overlay.has_shared_offset_bitmap()) return 0;
  const auto offsets = Bitmap::parse(overlay.shared_offset_bitmap());
  return offsets.ok() ? offsets->size() : 0;
}

absl::Status check_file_names(const pb::DataFragment& fragment) {
  for (const pb::DataFile& file : fragment.files()) RETURN_IF_ERROR(check_file_name(file.path()));
  for (const pb::DataOverlayFile& overlay : fragment.overlays()) {
    RETURN_IF_ERROR(check_file_name(overlay.data_file().path()));
  }
  return check_lineage_file_names(fragment);
}

absl::Status check_lineage_file_names(const pb::DataFragment& fragment) {
  if (fragment.has_external_row_ids()) {
    RETURN_IF_ERROR(check_file_name(fragment.external_row_ids().path()));
  }
  if (fragment.has_external_created_at_versions()) {
    RETURN_IF_ERROR(check_file_name(fragment.external_created_at_versions().path()));
  }
  if (fragment.has_external_last_updated_at_versions()) {
    RETURN_IF_ERROR(check_file_name(fragment.external_last_updated_at_versions().path()));
  }
  return absl::OkStatus();
}

bool take_files(pb::DataFragment& fragment, const pb::DataFragment& staged,
                const FieldTree& schema) {
  google::protobuf::RepeatedPtrField<pb::DataFile> files;
  bool any_new = false;
  for (const pb::DataFile& file : staged.files()) {
    if (const pb::DataFile* kept = find_file(fragment, file)) {
      // The staged copy may have lost the file's size, or fields that its writer does not know.
      *files.Add() = *kept;
      *files.rbegin()->mutable_fields() = file.fields();
      continue;
    }
    any_new = true;
    *files.Add() = file;
    for (auto& overlay : *fragment.mutable_overlays()) {
      supersede_fields(*overlay.mutable_data_file(), file);
    }
  }
  fragment.mutable_files()->Swap(&files);
  drop_unused_files(fragment, schema);
  return any_new;
}

absl::Status replace_file(pb::DataFragment& fragment, const pb::DataFile& file,
                          const FieldTree& schema) {
  if (find_file(fragment, file) != nullptr) {
    return invalid("fragment %d already has data file %s", fragment.id(), file.path());
  }
  for (pb::DataFile& held : *fragment.mutable_files()) {
    if (std::ranges::equal(held.fields(), file.fields())) {
      held = file;
      return absl::OkStatus();
    }
  }
  for (pb::DataFile& held : *fragment.mutable_files()) {
    RETURN_IF_ERROR(check_no_child_is_orphaned(held, file, schema));
    supersede_fields(held, file);
  }
  *fragment.add_files() = file;
  return absl::OkStatus();
}

void supersede_fields(pb::DataFile& file, const pb::DataFile& newer) {
  for (std::int32_t& id : *file.mutable_fields()) {
    if (std::ranges::find(newer.fields(), id) != newer.fields().end()) id = kTombstone;
  }
}

void drop_superseded_files(pb::DataFragment& fragment) {
  erase_elements(*fragment.mutable_files(), [](const pb::DataFile& file) {
    return std::ranges::count(file.fields(), kTombstone) == file.fields_size();
  });
}

bool drop_unused_files(pb::DataFragment& fragment, const FieldTree& schema) {
  const bool files = erase_elements(*fragment.mutable_files(), [&](const pb::DataFile& file) {
    return !holds_any_field(file, schema);
  });
  const bool overlays =
      erase_elements(*fragment.mutable_overlays(), [&](const pb::DataOverlayFile& overlay) {
        return !holds_any_field(overlay.data_file(), schema);
      });
  return files || overlays;
}

}  // namespace tiltyard::core
