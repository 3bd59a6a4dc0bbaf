// The fragments and data files that a transaction brings.
#pragma once

#include <functional>
#include <vector>

#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

using DataFileVisitor = std::function<void(const pb::DataFile&)>;

/// The fragments that an Append, Update, Overwrite or Rewrite adds, in order. A Merge has none:
/// only its read version can tell which of its fragments are new.
std::vector<pb::DataFragment*> new_fragments(pb::Transaction& transaction);
std::vector<const pb::DataFragment*> new_fragments(const pb::Transaction& transaction);

/// Visits the fragment's data files, then those of its overlays.
void for_each_data_file(const pb::DataFragment& fragment, const DataFileVisitor& visit);
/// Visits every data file that the operation would put in the manifest, whether or not it is
/// there already: those of new fragments, post-images, a Merge, replacements and overlays.
void for_each_data_file(const pb::Transaction& transaction, const DataFileVisitor& visit);

}  // namespace tiltyard::core
