#include "core/log/segment_set.h"

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

#include <gmock/gmock.h>

namespace tiltyard::core {
namespace {

struct MergeCosts {
  /// Not counting full ones.
  std::size_t most_segments = 0;
  /// Bytes written for each byte added.
  double writes = 0;
};

/// Adds segments of one byte a record, and does every merge that is planned.
MergeCosts merge_costs(int count, const std::function<std::uint64_t(int)>& size_of) {
  const ArchiveTuning tuning;
  MergeCosts costs;
  std::vector<SegmentName> names;
  std::uint64_t end = 0;
  const auto add = [&](std::uint64_t first, std::uint64_t last) {
    const SegmentName added{.first = first, .end = last, .size = last - first};
    EXPECT_LE(added.size, tuning.max_segment_bytes);
    std::erase_if(names, [&](const SegmentName& name) { return added.supersedes(name); });
    names.push_back(added);
    costs.writes += static_cast<double>(added.size);
    return SegmentSet::of(names).value().plan_merge(tuning);
  };
  for (int i = 0; i < count; ++i) {
    const std::uint64_t first = end;
    end += size_of(i);
    for (auto plan = add(first, end); !plan.empty();)
      plan = add(plan.front().first, plan.back().end);
    const auto unfilled = std::ranges::count_if(
        names, [&](const SegmentName& name) { return name.size <= tuning.max_segment_bytes / 2; });
    costs.most_segments = std::max(costs.most_segments, static_cast<std::size_t>(unfilled));
  }
  costs.writes /= static_cast<double>(end);
  return costs;
}

TEST(SegmentSet, MergesKeepSegmentsFewAndRewriteLittle) {
  std::mt19937_64 random(1);
  const std::vector<std::function<std::uint64_t(int)>> workloads = {
      [](int) { return 30'000; },
      [](int) { return 2 * kMiB; },
      [](int i) { return i % 2 == 0 ? 300 : 600'000; },
      [](int i) { return i % 7 == 0 ? 5 * kMiB : 300; },
      [&](int) { return std::uint64_t{100} << (random() % 15); },
  };
  for (const auto& workload : workloads) {
    const MergeCosts costs = merge_costs(1500, workload);
    EXPECT_LE(costs.most_segments, 28);
    EXPECT_LE(costs.writes, 6);
  }
}

TEST(SegmentName, RoundTrips) {
  const SegmentName name{9, 12, 40, 500, 0xAB};
  const std::string stem = "00000000000000000009-00000000000000000012-40-500-000000ab";
  EXPECT_EQ(name.path(), "_tiltyard/log/" + stem + ".log");
  EXPECT_EQ(SegmentName::parse(stem + ".log"), name);
  EXPECT_EQ(SegmentName::parse(stem + ".log.tmp"), std::nullopt);
  EXPECT_EQ(SegmentName::parse(stem + ".index1"), std::nullopt);
  EXPECT_EQ(SegmentName::parse_index(stem + ".index1"), name);
}

}  // namespace
}  // namespace tiltyard::core
