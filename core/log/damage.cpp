#include "core/log/damage.h"

#include "core/base/status.h"
#include "core/log/wire.h"

namespace tiltyard::core {

absl::Status with_remedy(const absl::Status& status) {
  if (!absl::IsDataLoss(status)) return status;
  return corrupt("%s; `tiltyard repair` can set the damage aside", status.message());
}

std::string set_aside_path(std::string_view path, std::string_view bytes) {
  return absl::StrFormat("%s/%s%08x", kDamagedFolder, set_aside_prefix(path), crc32c(bytes));
}

std::string set_aside_prefix(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1)) + ".";
}

}  // namespace tiltyard::core
