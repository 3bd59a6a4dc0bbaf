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

/// Every field whose values depend on `columns`, sorted. These are the listed fields, their
/// ancestors, and the descendants of any field that is listed without them. A packed struct is
/// listed that way, since one column holds all its children.
FieldIds fields_held_by(const FieldIds& columns, const FieldTree& schema);
FieldIds fields_held_by(const pb::DataFile& file, const FieldTree& schema);

/// For each fragment of `after` that existed before, the sorted fields that it stores on both sides
/// in different files. Fragments without any are left out.
RewriteList merge_rewritten_fields(const FragmentLookup& before, const FragmentMessages& after);

/// What an Update, a Merge or a DataReplacement says that it rewrites. Nothing for the rest.
RewriteList rewritten_physical_columns(const pb::Transaction& transaction, const FieldTree& schema,
                                       const FragmentLookup& before);

/// The fields of `schema` that the data files of `after` show to have changed. Unlike
/// `merge_rewritten_fields`, this counts a column that only one side stores, because on the other
/// side it reads as null.
RewriteList observed_rewrites(const FragmentLookup& before, const FragmentMessages& after,
                              const FieldTree& schema);

/// Every field in which the operation may make an index stale: those that it declares, and those
/// that its data files show to have changed. The declaration alone is not enough, since a writer
/// may leave `fields_modified` empty, or name a struct where an index names its child.
RewriteList suspected_rewrites(const pb::Transaction& transaction, const FieldTree& schema,
                               const FragmentLookup& before);

}  // namespace tiltyard::core
