#include "simulations/model/archive_checks.h"

#include <set>
#include <string>
#include <string_view>

#include "core/log/segment.h"
#include "simulations/kernel/violation.h"

namespace tiltyard::sim {

std::set<std::uint64_t> check_archived_frames(const Disk& disk, const History& history) {
  constexpr std::size_t kSegmentHeaderSize = 10;
  std::set<std::uint64_t> archived;
  for (const io::Entry& entry : disk.list({.folder = core::kLogFolder})) {
    const auto name = core::SegmentName::parse(entry.name);
    if (!name) continue;
    std::string_view bytes = *disk.find(name->path());
    for (bytes.remove_prefix(kSegmentHeaderSize); !bytes.empty();) {
      const LogFrame frame = take_frame(bytes);
      const std::uint64_t number = frame.records.at(0).version();
      require(number < history.versions.size() && !history.versions[number]->foreign() &&
                  history.versions[number]->file.frame->bytes == frame.bytes,
              "archive", "%s holds a frame that is not that of v%d", entry.name, number);
      archived.insert(number);
    }
  }
  return archived;
}

void check_archive_is_complete(const Disk& disk, const History& history) {
  const std::set<std::uint64_t> archived = check_archived_frames(disk, history);
  for (const VersionPtr& version : history.versions) {
    const std::uint64_t number = version->number();
    require(version->foreign() || history.lost_any_from(number) || archived.contains(number),
            "archive", "v%d was not archived", number);
  }
}

}  // namespace tiltyard::sim
