#include "simulations/world/scenario.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "simulations/workload/mix.h"

namespace tiltyard::sim {
namespace {

using namespace std::chrono_literals;

double draw_rate(Random& random, double high) {
  return high * random.one_of({0.0, 0.0, 0.0, 0.25, 1.0});
}

Faults draw_faults(Random& random) {
  // A braced list is evaluated in order, so it may hold several draws.
  const FaultRates rates{.stall = draw_rate(random, 0.03),
                         .refusal = draw_rate(random, 0.03),
                         .error = draw_rate(random, 0.03),
                         .lost_reply = draw_rate(random, 0.03),
                         .late = draw_rate(random, 0.03),
                         .corruption = draw_rate(random, 0.03)};
  // The put-if-absent is where faults matter most.
  const double at_puts = random.one_of({1.0, 6.0});
  Faults faults;
  faults.latency = random.one_of<Duration>({50us, 1ms, 20ms});
  faults.stall = faults.latency * random.one_of({10, 100, 400});
  faults.choose = [rates, at_puts](const Call& call, Random& dice) {
    return draw_fault(rates, call, dice, call.method == "create" ? at_puts : 1);
  };
  return faults;
}

Odds draw_odds(Random& random) {
  return {.crash = draw_rate(random, 0.08),
          .shutdown = draw_rate(random, 0.05),
          .power_cut = draw_rate(random, 0.04),
          .full_disk = draw_rate(random, 0.03),
          .clock_jump = draw_rate(random, 0.05),
          .archive_damage = draw_rate(random, 0.1),
          .stock_commit = draw_rate(random, 0.4),
          .cleanup = draw_rate(random, 0.15),
          .take_over = draw_rate(random, 0.04),
          .timeout = draw_rate(random, 0.2),
          .resubmission = draw_rate(random, 0.2)};
}

actors::Tuning draw_tuning(Random& random, Duration latency) {
  actors::Tuning tuning;
  const auto shrink = [&](std::size_t& size, std::size_t least, std::size_t most) {
    if (random.chance(0.3)) size = random.between(least, most);
  };
  const auto shorten = [&](Duration& wait) {
    if (random.chance(0.5)) wait = random.up_to(latency * 30);
  };
  shrink(tuning.max_group_members, 1, 4);
  shrink(tuning.max_group_bytes, 1, 4000);
  shrink(tuning.max_inline_change_bytes, 0, 300);
  shrink(tuning.snapshots_kept, 1, 4);
  shrink(tuning.history_versions_kept, 1, 8);
  shrink(tuning.file_cache_bytes, 0, 500);
  shrink(tuning.versions_read_at_once, 1, 3);
  shrink(tuning.archive_records, 1, 10);
  shrink(tuning.eager_batch, 1, 4);
  shrink(tuning.least_limit, 1, 8);
  shrink(tuning.least_long_work, 1, 4000);
  shrink(tuning.archive.max_segment_bytes, 2000, 20'000);
  shrink(tuning.archive.small_segment_bytes, 100, 4000);
  shrink(tuning.archive.merge_width, 2, 3);
  shrink(tuning.archive.seek_bytes, 1, 2000);
  // A merge reads whole runs between seek points, so its buffer shrinks with those.
  tuning.archive.merge_buffer_bytes = 2 * tuning.archive.seek_bytes;
  shrink(tuning.archive.max_filter_bytes, 0, 600);
  shrink(tuning.attempts_listed, 2, 8);
  shrink(tuning.keys_read_at_once, 0, 8);
  shrink(tuning.key_files_read_at_once, 0, 3);
  shorten(tuning.key_index_lifetime);
  shorten(tuning.archive_delay);
  shorten(tuning.max_head_age);
  shorten(tuning.linger);
  return tuning;
}

core::UpkeepTuning draw_upkeep_tuning(Random& random, absl::Duration commit_time) {
  const absl::Duration spacing = commit_time * random.one_of({1, 4, 16});
  return {.least_merged = random.between(2, 6),
          .most_merged = random.one_of<std::size_t>({2, 5, 4096}),
          .tier_width = random.between(2, 4),
          .merged_bytes = random.one_of<std::size_t>({3000, 1 << 20}),
          .fragment_ceiling = random.one_of<std::size_t>({3, 1000}),
          .longest_pause = commit_time * 2,
          .fine_spacing = spacing,
          .coarse_spacing = spacing * 3,
          .coarse_after = spacing * 4,
          .least_busy_versions = random.between(1, 8),
          .round_versions = random.one_of<std::size_t>({3, 12, 4096}),
          .round_files = random.one_of<std::size_t>({8, 4096}),
          .least_removed = 3,
          .least_rest = commit_time / 2};
}

/// Makes everything happen within a run, which lasts some dozens of commits.
void turn_upkeep_on(Scenario& scenario, Random& random) {
  const Duration commit_time = scenario.faults.latency * 20;
  UpkeepConfig& config = scenario.upkeep.emplace();
  config.keep_all_for = commit_time * random.one_of({0, 1, 4});
  config.keep_files_for = commit_time * random.one_of({0, 0, 3});
  config.keep_history_for = commit_time * random.one_of({0, 6, 40});
  if (random.chance(0.2)) config.keep_log_for = commit_time * random.one_of({0, 8});
  scenario.tuning.upkeep = draw_upkeep_tuning(random, absl::FromChrono(commit_time));
  // Expiry waits for the archive, and would go round in circles if that took a thousand commits.
  scenario.tuning.archive_delay = std::min(scenario.tuning.archive_delay, commit_time * 16);
  scenario.clients = std::min<std::size_t>(scenario.clients, 6);
  scenario.odds.lease = random.one_of({0.0, 0.1, 0.4});
  scenario.odds.upkeep_run = draw_rate(random, 0.1);
  scenario.odds.stale_handle = random.one_of({0.0, 0.1});
  // The checkers of these three count on versions and segments staying where they are.
  scenario.replaces_table = scenario.open_loop = false;
  if (config.keep_log_for) scenario.odds.archive_damage = 0;

  scenario.workload = [work = std::move(scenario.workload),
                       entries = config.entries()](Stager& stager) {
    const bool is_set = std::ranges::includes(stager.read().contents.properties, entries);
    stager.random().chance(is_set ? 0.01 : 0.5) ? stager.set_config(entries) : work(stager);
  };
}

}  // namespace

Scenario Scenario::draw(Random& random) {
  Scenario scenario{.object_store = random.chance(0.4),
                    .stable_row_ids = random.chance(0.4),
                    .old_names = random.chance(0.15),
                    .replaces_table = random.chance(0.35),
                    .open_loop = random.chance(0.1),
                    .features = {.nested = random.chance(0.25),
                                 .primary_key = random.chance(0.3),
                                 .tagged_history = random.chance(0.1)},
                    .coordinators = random.one_of<std::size_t>({1, 1, 2, 3}),
                    .clients = random.one_of<std::size_t>({1, 3, 6, 12, 24}),
                    .jobs = random.between(100, 120),
                    .batch = random.one_of<std::size_t>({1, 2, 6}),
                    .staleness = random.one_of<std::uint64_t>({0, 1, 3, 12}),
                    .faults = draw_faults(random),
                    .odds = draw_odds(random)};
  const Duration latency = scenario.faults.latency;
  scenario.pace = latency * random.one_of({1, 5, 40});
  const bool has_upkeep = random.chance(0.3);
  // With stable row ids a table has no reuse history.
  if (scenario.features.tagged_history) scenario.stable_row_ids = false;
  Mix mix = draw_mix(random, scenario.features, has_upkeep ? 0.6 : 0.3);
  scenario.workload = std::move(mix.clients);
  scenario.stock_workload = std::move(mix.stock_writer);
  scenario.tuning = draw_tuning(random, latency);
  scenario.options.others_keep_row_order = random.chance(0.5);
  if (random.chance(0.1)) scenario.options.max_in_flight = random.between(2, 12);
  if (random.chance(0.1)) scenario.options.publish_interval = random.up_to(latency * 30);
  scenario.options.max_yield = latency * random.one_of({0, 8, 100});
  if (has_upkeep) {
    turn_upkeep_on(scenario, random);
  } else if (!scenario.replaces_table && random.chance(0.3)) {
    scenario.tuning.upkeep.least_merged = scenario.tuning.upkeep.tier_width = 3;
  }
  if (scenario.open_loop) {
    // The rate that is possible is worked out from lone commits. It would be less with tiny caches
    // and batches, or with a pause for the leftover attempt of a rival that crashed.
    scenario.tuning = {.max_group_members = scenario.tuning.max_group_members,
                       .least_limit = scenario.tuning.least_limit};
    scenario.options.max_yield = {};
  }
  return scenario;
}

}  // namespace tiltyard::sim
