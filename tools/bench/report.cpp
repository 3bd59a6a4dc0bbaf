#include "tools/bench/report.h"

#include <array>
#include <string>
#include <utility>

#include "tiltyard/release.h"
#include "tools/common/terminal.h"
#include "tools/common/upkeep_json.h"

namespace tiltyard::tools {
namespace {

constexpr std::array<std::pair<const char*, StageTimes Statistics::*>, 4> kActorTimes = {{
    {"writer", &Statistics::writer},
    {"resolver", &Statistics::resolver},
    {"builder", &Statistics::builder},
    {"log_writer", &Statistics::log_writer},
}};

double per_second(std::uint64_t count, Duration time) {
  return time > Duration::zero() ? static_cast<double>(count) / in_seconds(time) : 0;
}

StageTimes times_during_load(const BenchReport& report, StageTimes Statistics::* actor) {
  const StageTimes& before = report.before.*actor;
  const StageTimes& after = report.after.*actor;
  return {after.batches - before.batches, after.queued - before.queued,
          after.working - before.working};
}

Json::Members tally_members(const Tally& tally) {
  return {{"ok", tally.ok()},
          {"failed", tally.failed},
          {"p50_ms", tally.quantile_ms(0.5)},
          {"p99_ms", tally.quantile_ms(0.99)},
          {"errors", Json::object_of(tally.errors)},
          {"crossed_compaction", tally.crossed_compaction}};
}

Json actor_times_json(const BenchReport& report) {
  Json::Members actors;
  for (const auto& [name, actor] : kActorTimes) {
    const StageTimes times = times_during_load(report, actor);
    actors.emplace_back(name, Json::object({{"batches", times.batches},
                                            {"queued_ms", 1000 * in_seconds(times.queued)},
                                            {"working_ms", 1000 * in_seconds(times.working)}}));
  }
  return Json::object(actors);
}

Json period_json(const Period& period) {
  return Json::object({{"transactions", period.transactions},
                       {"most_fragments", period.most_fragments},
                       {"most_resident_mib", period.most_resident_mib}});
}

Json events_json(const Statistics& statistics) {
  Json::Members events;
  for (const auto& [name, count] : statistics.events) {
    if (count > 0) events.emplace_back(name, count);
  }
  return Json::object(events);
}

void print_tally(const char* title, const Tally& tally) {
  print("%-12s %d ok, %d failed; p50 %.2f ms, p99 %.2f ms", title, tally.ok(), tally.failed,
        tally.quantile_ms(0.5).value_or(0), tally.quantile_ms(0.99).value_or(0));
  for (const auto& [kind, count] : tally.errors) print("%-12s %d x %s", "", count, kind);
}

}  // namespace

void BenchReport::print_as_json(const BenchOptions& options) const {
  const double started_at = in_seconds(load.started_at.time_since_epoch());
  Json::Members members = {
      {"peer", "tiltyard " + std::string(release())},
      {"workload", options.workload},
      {"writers", options.in_flight ? Json() : Json(options.writers)},
      {"in_flight", options.in_flight},
      {"sync", options.sync},
      {"started_at", started_at},
      {"ended_at", started_at + in_seconds(load.elapsed)},
      {"elapsed_s", in_seconds(load.elapsed)},
      {"ok_per_s", per_second(load.calls.ok(), load.elapsed)},
      {"window_ok_per_s", per_second(load.calls.ok_in_window, load.window)},
  };
  for (auto& member : tally_members(load.calls)) members.push_back(std::move(member));
  members.insert(members.end(), {{"versions_added", versions_added},
                                 {"rows_added", rows_added},
                                 {"rows_updated", rows_updated},
                                 {"rows_refilled", rows_refilled},
                                 {"check", check.ok() ? "ok" : std::string(check.message())},
                                 {"staged_files", staged_files},
                                 {"manifest_bytes", after.manifest_bytes - before.manifest_bytes},
                                 {"peak_rss_mib", peak_rss_mib},
                                 {"key_index_bytes", after.key_index_bytes},
                                 {"stages", actor_times_json(*this)},
                                 {"events", events_json(after)},
                                 {"upkeep", Json::object(upkeep_members(after.upkeep))},
                                 {"periods", Json::array_of(periods, period_json)}});
  if (options.workload == "mixed") {
    members.emplace_back("compactions", Json::object(tally_members(load.compactions)));
  }
  if (!load.stopped.ok()) members.emplace_back("stopped", std::string(load.stopped.message()));
  print_json(Json::object(members));
}

void BenchReport::print_as_text(const BenchOptions& options) const {
  print("%-12s %.0f a second", options.workload, per_second(load.calls.ok_in_window, load.window));
  print_tally("calls", load.calls);
  if (options.workload == "mixed") print_tally("compactions", load.compactions);
  print("%-12s %d, with %d bytes of manifests", "versions", versions_added,
        after.manifest_bytes - before.manifest_bytes);
  print("%-12s %+d; check: %s", "rows", rows_added, check.ok() ? "ok" : check.message());
  print("%-12s %d merges, %d versions expired; %d fragments at the end", "upkeep",
        after.upkeep.merges, after.upkeep.versions_expired, after.fragments);
  print("%-12s %.0f MiB at its peak", "memory", peak_rss_mib);
  for (const auto& [name, actor] : kActorTimes) {
    const StageTimes times = times_during_load(*this, actor);
    print("%-12s %d batches; %.3f s queued, %.3f s working", name, times.batches,
          in_seconds(times.queued), in_seconds(times.working));
  }
}

}  // namespace tiltyard::tools
