#include "tools/server/creations.h"

#include "core/base/status.h"
#include "tools/common/nested_tables.h"

namespace tiltyard::server {

absl::Status Creations::check(const std::string& name) const {
  ASSIGN_OR_RETURN(const std::string location, root_.locate(name));
  for (std::size_t end = 0; end != std::string::npos; end = name.find('/', end + 1)) {
    const std::string outer = name.substr(0, end);
    const tools::TableArguments folder{root_.location() + "/" + outer, root_.storage()};
    ASSIGN_OR_RETURN(const bool is_table, tools::is_table(folder));
    if (is_table) {
      return core::invalid("%s cannot be created inside the table %s", name,
                           outer.empty() ? "that is the server's root" : outer);
    }
  }
  ASSIGN_OR_RETURN(const auto inner, tools::find_table_inside({location, root_.storage()}));
  if (!inner) return absl::OkStatus();
  return core::invalid("%s cannot be created around the table %s/%s", name, name, *inner);
}

absl::StatusOr<Creations::Claim> Creations::claim(const std::string& name) {
  std::unique_lock lock(mutex_);
  for (const std::string& other : claimed_) {
    if (name.starts_with(other + "/") || other.starts_with(name + "/")) {
      return absl::UnavailableError(absl::StrFormat(
          "%s is being created, and one of it and %s would lie inside the other", other, name));
    }
  }
  const auto claimed = claimed_.insert(name);
  lock.unlock();
  Claim claim(&*claimed, [this, claimed](const void* /*name*/) {
    const std::scoped_lock ending(mutex_);
    claimed_.erase(claimed);
  });
  RETURN_IF_ERROR(check(name));
  return claim;
}

}  // namespace tiltyard::server
