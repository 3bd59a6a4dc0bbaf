#include "tiltyard/rows.h"

#include <absl/cleanup/cleanup.h>

#include "core/base/status.h"
#include "core/columns/arrow_c.h"
#include "core/columns/arrow_ipc.h"
#include "core/columns/binding.h"

namespace tiltyard {

absl::StatusOr<Rows> Rows::from_arrow(ArrowSchema* schema, ArrowArray* array) {
  const absl::Cleanup release = [schema, array] {
    if (array != nullptr && array->release != nullptr) array->release(array);
    if (schema != nullptr && schema->release != nullptr) schema->release(schema);
  };
  ASSIGN_OR_RETURN(core::Batch batch, core::batch_from_c(schema, array));
  return Rows(std::make_shared<const core::Batch>(std::move(batch)));
}

absl::StatusOr<Rows> Rows::from_ipc(std::string_view bytes) {
  ASSIGN_OR_RETURN(core::Batch batch, core::batch_from_ipc(bytes));
  return Rows(std::make_shared<const core::Batch>(std::move(batch)));
}

std::size_t Rows::size() const { return batch_->size(); }

pb::Schema Rows::schema() const { return core::new_schema_for(batch_->type); }

absl::StatusOr<pb::Schema> schema_from_arrow(const ArrowSchema* schema) {
  ASSIGN_OR_RETURN(const core::ColumnType row, core::row_type_from_c(schema));
  RETURN_IF_ERROR(core::Batch::checked(row, core::Column::empty(row)).status());
  RETURN_IF_ERROR(core::check_new_columns(row));
  return core::new_schema_for(row);
}

}  // namespace tiltyard
