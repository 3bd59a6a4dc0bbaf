// Which columns of which fragments an operation rewrites in place.
#pragma once

#include <cstdint>
#include <functional>

#include "core/table/schema.h"
#include "tiltyard/indices.h"

namespace tiltyard::core {

using indices::RewriteList;
using indices::RewrittenFields;
using FragmentMessages = google::protobuf::RepeatedPtrField<pb::DataFragment>;
/// The fragment of that id as it was before, or null.
using FragmentLookup = std::function<const pb::DataFragment*(std::uint64_t id)>;

/// Every field whose values depend on those columns: the fields themselves, their ancestors, and
/// the subtree of one that has no listed descendant, as a packed struct has not. Sorted.
FieldIds fields_held_by(const FieldIds& columns, const FieldTree& schema);
FieldIds fields_held_by(const pb::DataFile& file, const FieldTree& schema);

/// For each fragment of `after` that existed before, the sorted fields that it stores on both sides
/// in different files. Fragments without any are left out.
RewriteList merge_rewritten_fields(const FragmentLookup& before, const FragmentMessages& after);

/// What an Update, a Merge or a DataReplacement says that it rewrites. Nothing for the rest.
RewriteList rewritten_physical_columns(const pb::Transaction& transaction, const FieldTree& schema,
                                       const FragmentLookup& before);

/// What the files of `after` show to have changed among the fields of `schema`. Unlike
/// `merge_rewritten_fields`, this counts a column that only one side stores: the other reads null.
RewriteList observed_rewrites(const FragmentLookup& before, const FragmentMessages& after,
                              const FieldTree& schema);

/// All that the operation may make stale: what it says, and what its fragments show. A writer may
/// leave `fields_modified` empty, or name a struct where an index names its child.
RewriteList suspected_rewrites(const pb::Transaction& transaction, const FieldTree& schema,
                               const FragmentLookup& before);

}  // namespace tiltyard::core
