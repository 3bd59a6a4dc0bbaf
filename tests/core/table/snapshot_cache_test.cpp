#include "core/table/snapshot_cache.h"

#include <gtest/gtest.h>

#include "core/base/limits.h"
#include "core/publish/write_rate.h"

namespace tiltyard::core {
namespace {

StatePtr grown_by(const TableState& parent, std::uint32_t fragments) {
  FragmentEdits edits;
  for (auto id = static_cast<std::uint32_t>(parent.fragments.size()); edits.size() < fragments;
       ++id) {
    edits[id].emplace().set_id(id);
  }
  TableState state{.fragments = parent.fragments.edited(edits)};
  state.header.set_version(parent.header.version() + 1);
  return std::make_shared<const TableState>(std::move(state));
}

TEST(SnapshotCache, ChargesOnlyForWhatIsNotShared) {
  const StatePtr large = grown_by({}, 20'000);
  const std::size_t room = 3 * large->fragments.bytes_beyond({}) / 2;
  SnapshotCache cache(100, room);
  cache.add(large, {});
  StatePtr last = large;
  for (int i = 0; i < 10; ++i) {
    const StatePtr parent = std::exchange(last, grown_by(*last, 1));
    cache.add(last, *parent);
  }
  EXPECT_EQ(cache.find(1), large);
  cache.add(grown_by(*last, 20'000), *last);
  EXPECT_EQ(cache.find(1), nullptr);
  EXPECT_EQ(cache.find(11), last);
}

TEST(WriteRate, WarnsOnceAboveTheStatedRate) {
  const auto warnings_in_a_minute = [](std::uint64_t mib_a_second) {
    WriteRate rate;
    int warnings = 0;
    for (int tick = 0; tick < 600; ++tick) {
      warnings += rate.add(mib_a_second * kMiB / 10, std::chrono::milliseconds(100 * tick)) ? 1 : 0;
    }
    return warnings;
  };
  EXPECT_EQ(warnings_in_a_minute(30), 0);
  EXPECT_EQ(warnings_in_a_minute(34), 1);
}

}  // namespace
}  // namespace tiltyard::core
