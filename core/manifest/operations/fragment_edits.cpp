#include "core/manifest/operations/fragment_edits.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::core {
namespace {

template <class Element, class Predicate>
bool erase_elements(google::protobuf::RepeatedPtrField<Element>& elements, Predicate unwanted) {
  const auto kept_end = std::remove_if(elements.begin(), elements.end(), unwanted);
  const bool any = kept_end != elements.end();
  elements.erase(kept_end, elements.end());
  return any;
}

}  // namespace

absl::StatusOr<pb::DataFragment> current_fragment(const Draft& draft, std::uint64_t id) {
  const pb::DataFragment* fragment = draft.find(id);
  if (fragment == nullptr) return stale("fragment %d has been removed", id);
  return *fragment;
}

absl::Status add_fragment(Draft& draft, pb::DataFragment& fragment) {
  if (fragment.id() == 0) {
    if (draft.next_fragment_id() > kMaxFragmentId) return invalid("no fragment id is left");
    fragment.set_id(draft.next_fragment_id());
  } else if (fragment.id() >= draft.next_fragment_id()) {
    return stale("fragment id %d was never reserved", fragment.id());
  } else if (draft.find(fragment.id()) != nullptr) {
    return stale("fragment id %d is in use", fragment.id());
  }
  erase_elements(*fragment.mutable_files(), [](const pb::DataFile& file) {
    return std::ranges::count(file.fields(), kTombstone) == file.fields_size();
  });
  draft.put(fragment);
  return absl::OkStatus();
}

const pb::DataFile* find_file(const pb::DataFragment& fragment, const pb::DataFile& file) {
  for (const pb::DataFile& held : fragment.files()) {
    if (held.path() == file.path() && held.has_base_id() == file.has_base_id() &&
        held.base_id() == file.base_id()) {
      return &held;
    }
  }
  return nullptr;
}

bool holds_any_field(const pb::DataFile& file, const FieldTree& schema) {
  return std::ranges::any_of(file.fields(), [&schema](int id) { return schema.contains(id); });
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

void supersede_fields(pb::DataFile& file, const pb::DataFile& newer) {
  for (std::int32_t& id : *file.mutable_fields()) {
    if (std::ranges::find(newer.fields(), id) != newer.fields().end()) id = kTombstone;
  }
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
