#include "core/table/columns.h"

#include <algorithm>
#include <map>

namespace tiltyard::core {
namespace {

std::map<std::int32_t, const pb::DataFile*> files_by_field(const pb::DataFragment& fragment) {
  std::map<std::int32_t, const pb::DataFile*> holders;
  for (const auto& file : fragment.files()) {
    for (const std::int32_t field : file.fields()) holders.emplace(field, &file);
  }
  return holders;
}

}  // namespace

bool same_data_file(const pb::DataFile& a, const pb::DataFile& b) {
  return a.path() == b.path() && a.has_base_id() == b.has_base_id() && a.base_id() == b.base_id();
}

FieldIds fields_rewritten(const pb::DataFragment& before, const pb::DataFragment& after,
                          const Fields& schema) {
  const auto untouched = [](const pb::DataFile& a, const pb::DataFile& b) {
    return same_data_file(a, b) && std::ranges::equal(a.fields(), b.fields());
  };
  if (std::ranges::equal(before.files(), after.files(), untouched)) return {};

  auto held_before = files_by_field(before);
  auto held_after = files_by_field(after);
  FieldIds rewritten;
  for (const auto& field : schema) {
    const pb::DataFile* a = held_before[field.id()];
    const pb::DataFile* b = held_after[field.id()];
    const bool kept = a != nullptr && b != nullptr ? same_data_file(*a, *b) : a == b;
    if (!kept) rewritten.push_back(field.id());
  }
  std::ranges::sort(rewritten);
  return rewritten;
}

bool same_base_values(const pb::DataFragment& a, const pb::DataFragment& b, const Fields& schema) {
  return a.physical_rows() == b.physical_rows() && fields_rewritten(a, b, schema).empty();
}

bool stores_a_column(const pb::DataFragment& fragment, const FieldTree& schema) {
  return std::ranges::any_of(fragment.files(), [&schema](const pb::DataFile& file) {
    return std::ranges::any_of(file.fields(), [&schema](int id) { return schema.is_column(id); });
  });
}

}  // namespace tiltyard::core
