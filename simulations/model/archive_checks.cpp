#include "simulations/model/archive_checks.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <string>
#include <string_view>

#include "core/log/lost_uuids.h"
#include "core/log/segment.h"
#include "simulations/kernel/violation.h"

namespace tiltyard::sim {
namespace {

constexpr std::size_t kFirstFrameAt = 10;

core::LostUuids lost_uuids_on(const Disk& disk) {
  core::LostUuids lost;
  for (const io::Entry& entry : disk.list({.folder = core::kLogFolder})) {
    if (entry.name.ends_with(core::kLostUuidsSuffix))
      lost.add(core::decode_lost_uuids(*disk.find(core::kLogFolder + ("/" + entry.name))));
  }
  return lost;
}

bool differs_in_one_byte(std::string_view a, std::string_view b) {
  return a.size() == b.size() && std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(),
                                                    std::not_equal_to()) == 1;
}

}  // namespace

std::set<std::uint64_t> check_archived_frames(const Disk& disk, const History& history) {
  std::set<std::uint64_t> archived;
  for (const io::Entry& entry : disk.list({.folder = core::kLogFolder})) {
    const auto name = core::SegmentName::parse(entry.name);
    if (!name || name->path() == history.damaged_segment) continue;
    std::string_view bytes = *disk.find(name->path());
    for (bytes.remove_prefix(kFirstFrameAt); !bytes.empty();) {
      const LogFrame frame = take_frame(bytes);
      const std::uint64_t number = frame.records.at(0).version();
      require(number < history.versions.size() && !history.versions[number]->foreign() &&
                  history.versions[number]->file.frame->bytes == frame.bytes,
              "archive", "%s holds a frame that is not that of v%d", entry.name, number);
      const pb::Timestamp& stamp = history.versions[number]->file.manifest.timestamp();
      require(frame.records.back().committed_at() ==
                  (stamp.seconds() * 1000) + (stamp.nanos() / 1'000'000),
              "archive", "a record of v%d has another time than its manifest", number);
      archived.insert(number);
    }
  }
  return archived;
}

void check_archive_is_complete(const Disk& disk, const History& history) {
  const std::set<std::uint64_t> archived = check_archived_frames(disk, history);
  for (const VersionPtr& version : history.versions) {
    const std::uint64_t number = version->number();
    const bool is_past_horizon =
        history.has_log_horizon && !archived.empty() && number < *archived.begin();
    require(version->foreign() || is_past_horizon || history.lost_any_from(number) ||
                archived.contains(number),
            "archive", "v%d was not archived", number);
  }
}

void check_repair(const Disk& disk, const History& history, const SegmentDamage& damage) {
  const std::set<std::uint64_t> archived = check_archived_frames(disk, history);
  const core::LostUuids lost = lost_uuids_on(disk);
  std::string_view rest = std::string_view(damage.sound).substr(kFirstFrameAt);
  // The header counts as part of the first frame.
  for (std::size_t start = 0; !rest.empty(); start = damage.sound.size() - rest.size()) {
    const LogFrame frame = take_frame(rest);
    const std::uint64_t number = frame.records.at(0).version();
    if (archived.contains(number)) continue;
    const std::size_t size = damage.sound.size() - rest.size() - start;
    const bool spared = damage.damaged.substr(std::min(start, damage.damaged.size()), size) ==
                        damage.sound.substr(start, size);
    require(!spared && history.lost_any_from(number), "repair", "v%d is lost needlessly", number);
    if (!differs_in_one_byte(damage.sound, damage.damaged)) continue;
    for (const pb::LogRecord& record : frame.records)
      require(lost.may_hold(record.uuid()), "repair", "a uuid of v%d is forgotten", number);
  }
}

}  // namespace tiltyard::sim
