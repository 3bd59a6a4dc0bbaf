#include "core/index/rewritten_fields.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace tiltyard::core {
namespace {

/// By field id, the path of the data file that stores it.
using ColumnFiles = std::map<std::int32_t, std::string_view>;

ColumnFiles column_files_of(const pb::DataFragment& fragment) {
  ColumnFiles paths;
  for (const auto& file : fragment.files()) {
    for (const std::int32_t field : file.fields()) {
      if (field >= 0) paths.emplace(field, file.path());
    }
  }
  return paths;
}

/// Lists the fields that `differences` finds for each fragment of `after` that also existed before.
RewriteList compare_column_files(
    const FragmentLookup& before, const FragmentMessages& after,
    const std::function<FieldIds(const ColumnFiles&, const ColumnFiles&)>& differences) {
  RewriteList rewrites;
  for (const auto& fragment : after) {
    const pb::DataFragment* earlier = before(fragment.id());
    if (earlier == nullptr) continue;
    FieldIds fields = differences(column_files_of(*earlier), column_files_of(fragment));
    if (fields.empty()) continue;
    rewrites.push_back({static_cast<std::uint32_t>(fragment.id()), std::move(fields)});
  }
  return rewrites;
}

}  // namespace

FieldIds fields_held_by(const FieldIds& columns, const FieldTree& schema) {
  std::set<std::int32_t> held;
  for (const std::int32_t column : columns) {
    const FieldIds ancestors = schema.ancestors(column);
    held.insert(ancestors.begin(), ancestors.end());
  }
  const std::set<std::int32_t> with_listed_descendant = held;
  for (const std::int32_t column : columns) {
    if (column < 0 || with_listed_descendant.contains(column)) continue;
    const FieldIds subtree = schema.descendants(column);
    held.insert(column);
    held.insert(subtree.begin(), subtree.end());
  }
  return {held.begin(), held.end()};
}

FieldIds fields_held_by(const pb::DataFile& file, const FieldTree& schema) {
  return fields_held_by(FieldIds(file.fields().begin(), file.fields().end()), schema);
}

RewriteList merge_rewritten_fields(const FragmentLookup& before, const FragmentMessages& after) {
  return compare_column_files(before, after, [](const ColumnFiles& was, const ColumnFiles& is) {
    FieldIds moved;
    for (const auto& [field, path] : is) {
      const auto earlier = was.find(field);
      if (earlier != was.end() && earlier->second != path) moved.push_back(field);
    }
    return moved;
  });
}

RewriteList rewritten_physical_columns(const pb::Transaction& transaction, const FieldTree& schema,
                                       const FragmentLookup& before) {
  if (transaction.has_merge()) {
    return merge_rewritten_fields(before, transaction.merge().fragments());
  }
  RewriteList rewrites;
  if (const auto& modified = transaction.update().fields_modified(); !modified.empty()) {
    for (const auto& fragment : transaction.update().updated_fragments()) {
      rewrites.push_back(
          {static_cast<std::uint32_t>(fragment.id()), FieldIds(modified.begin(), modified.end())});
    }
  }
  for (const auto& replacement : transaction.data_replacement().replacements()) {
    rewrites.push_back({static_cast<std::uint32_t>(replacement.fragment_id()),
                        fields_held_by(replacement.new_file(), schema)});
  }
  return rewrites;
}

RewriteList observed_rewrites(const FragmentLookup& before, const FragmentMessages& after,
                              const FieldTree& schema) {
  return compare_column_files(before, after, [&](const ColumnFiles& was, const ColumnFiles& is) {
    std::vector<std::pair<std::int32_t, std::string_view>> differing;
    std::ranges::set_symmetric_difference(was, is, std::back_inserter(differing));
    FieldIds columns;
    for (const auto& [field, path] : differing) {
      if (schema.contains(field)) columns.push_back(field);
    }
    return fields_held_by(columns, schema);
  });
}

RewriteList suspected_rewrites(const pb::Transaction& transaction, const FieldTree& schema,
                               const FragmentLookup& before) {
  if (transaction.has_merge()) {
    return observed_rewrites(before, transaction.merge().fragments(), schema);
  }
  RewriteList rewrites =
      observed_rewrites(before, transaction.update().updated_fragments(), schema);
  for (const auto& [fragment, fields] : rewritten_physical_columns(transaction, schema, before)) {
    rewrites.push_back({fragment, fields_held_by(fields, schema)});
  }
  return rewrites;
}

}  // namespace tiltyard::core
