// The one key on which Lance's upserts compare filters of inserted keys.
//
// A filter takes 32 KiB, in both the manifest and the transaction file. Leaving it out is always
// safe: a stock upsert that would have compared it runs again instead. tiltyard reads keys from its
// log, and needs none.
#pragma once

#include <span>

#include "core/table/schema.h"

namespace tiltyard::core {

/// The fields of the primary key, in the order of the schema. Empty if there is none, if Lance
/// cannot hash its values, or if Lance would look them up in an index.
FieldIds filtered_key(const Fields& schema, std::span<const pb::IndexMetadata> indices);

}  // namespace tiltyard::core
