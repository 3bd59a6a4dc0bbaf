#include "tiltyard/snapshot.h"

#include "core/table/old_manifests.h"
#include "core/table/table_state.h"

namespace tiltyard {

Version Snapshot::version() const { return state_->version(); }

const pb::Manifest& Snapshot::header() const { return state_->header; }

pb::Schema Snapshot::schema() const {
  pb::Schema schema;
  *schema.mutable_fields() = state_->header.fields();
  *schema.mutable_metadata() = state_->header.schema_metadata();
  return schema;
}

bool Snapshot::stable_row_ids() const { return state_->stable_row_ids(); }

std::uint64_t Snapshot::row_count() const {
  return core::live_rows_of(*state_).value_or(kUnknownRowCount);
}

std::size_t Snapshot::fragment_count() const { return state_->fragments.size(); }

std::vector<pb::DataFragment> Snapshot::fragments() const { return state_->fragments.all(); }

std::optional<pb::DataFragment> Snapshot::fragment(std::uint32_t id) const {
  return state_->fragments.find(id);
}

const std::vector<pb::IndexMetadata>& Snapshot::indices() const { return state_->indices; }

}  // namespace tiltyard
