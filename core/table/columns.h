// Compares two states of a fragment by which file holds each column. That shows what was rewritten
// even when a transaction's own account of it is wrong.
#pragma once

#include "core/table/schema.h"
#include "tiltyard/table.pb.h"

namespace tiltyard::core {

/// Whether the two name one file, whatever columns they take from it.
bool same_data_file(const pb::DataFile& a, const pb::DataFile& b);

/// The fields of `schema` whose values are in another file in `after` than in `before`, counting
/// those that only one of the two stores. In ascending order.
FieldIds fields_rewritten(const pb::DataFragment& before, const pb::DataFragment& after,
                          const Fields& schema);

/// Whether two states of a fragment hold the same rows and, overlays aside, the same values.
bool same_base_values(const pb::DataFragment& a, const pb::DataFragment& b, const Fields& schema);

/// Whether a data file of the fragment holds a column of `schema`. Overlays do not count.
bool stores_a_column(const pb::DataFragment& fragment, const FieldTree& schema);

}  // namespace tiltyard::core
