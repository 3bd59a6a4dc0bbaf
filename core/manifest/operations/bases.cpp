// UpdateBases, and the bases that a table is created with.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include "core/base/status.h"
#include "core/manifest/operations/operations.h"

namespace tiltyard::core {
namespace {

absl::Status add_numbered_bases(pb::Manifest& header, pb::UpdateBases& update) {
  for (pb::BasePath& base : *update.mutable_new_bases()) {
    if (base.id() == 0) {
      std::uint32_t highest = 0;
      for (const auto& other : header.base_paths()) highest = std::max(highest, other.id());
      if (highest == std::numeric_limits<std::uint32_t>::max())
        return invalid("no base id is left");
      base.set_id(highest + 1);
    }
    RETURN_IF_ERROR(add_base(header, base));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status add_base(pb::Manifest& header, const pb::BasePath& base) {
  const std::string& path = base.path();
  const bool absolute = path.starts_with('/') || path.find("://") != std::string::npos;
  if (!absolute || path.find('\0') != std::string::npos) {
    return invalid("base \"%s\" is neither an absolute path nor a URI", path);
  }
  for (const pb::BasePath& other : header.base_paths()) {
    if (other.id() == base.id() || other.path() == path ||
        (base.has_name() && other.has_name() && other.name() == base.name())) {
      return invalid("base \"%s\" has the id, name or path of base %d", path, other.id());
    }
  }
  *header.add_base_paths() = base;
  return absl::OkStatus();
}

absl::Status validate_update_bases(const pb::UpdateBases& update, const TableState& read) {
  pb::Manifest header = read.header;
  pb::UpdateBases copy = update;
  return add_numbered_bases(header, copy);
}

absl::Status apply_update_bases(pb::Manifest& header, pb::UpdateBases& update) {
  const absl::Status status = add_numbered_bases(header, update);
  // It fitted the version that it read, so another commit is the cause.
  return status.ok() ? status : incompatible("%s", status.message());
}

}  // namespace tiltyard::core
