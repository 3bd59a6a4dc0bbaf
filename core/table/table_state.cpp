#include "core/table/table_state.h"

#include <algorithm>

namespace tiltyard::core {

std::uint64_t fingerprint_of(const pb::Manifest& manifest) {
  std::string identity = manifest.transaction_file();
  append_integer(identity, manifest.timestamp().seconds());
  append_integer(identity, manifest.timestamp().nanos());
  return std::max<std::uint64_t>(hash64(identity), 1);
}

std::uint64_t TableState::next_fragment_id() const {
  const auto highest_live = fragments.max_id();
  return std::max(header.has_max_fragment_id() ? header.max_fragment_id() + std::uint64_t{1} : 0,
                  highest_live ? *highest_live + std::uint64_t{1} : 0);
}

}  // namespace tiltyard::core
