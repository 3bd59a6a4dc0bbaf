#include "tools/common/stored_file.h"

#include <future>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "io/store/storage.h"

namespace tiltyard::tools {

absl::StatusOr<std::string> read_stored_file(const std::string& location,
                                             const std::map<std::string, std::string>& settings) {
  ASSIGN_OR_RETURN(const std::string path, io::canonical_location(location));
  const std::size_t name = path.rfind('/') + 1;
  std::promise<absl::StatusOr<io::Contents>> answer;
  io::Storage storage(1);
  ASSIGN_OR_RETURN(const auto store, storage.open(path.substr(0, name), {.settings = settings}));
  store->read(path.substr(name), io::Range::whole(2048 * core::kMiB),
              [&answer](auto result) { answer.set_value(std::move(result)); });
  ASSIGN_OR_RETURN(io::Contents contents, answer.get_future().get());
  return std::move(contents.bytes);
}

}  // namespace tiltyard::tools
