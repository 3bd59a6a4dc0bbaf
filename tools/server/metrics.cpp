#include "tools/server/metrics.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>
#include <utility>

#include <prometheus/gauge.h>

#include "core/upkeep/report_counts.h"

namespace tiltyard::server {
namespace {

using prometheus::Registry;

constexpr std::array kOutcomeStatuses = {Outcome::Status::kCommitted, Outcome::Status::kConflict,
                                         Outcome::Status::kInvalid, Outcome::Status::kFailed,
                                         Outcome::Status::kUnknown};

/// What is reported of one table. It is copied out, so that the cache is not locked for long.
struct TableFigures {
  Statistics statistics;
  std::map<Outcome::Status, std::uint64_t> outcomes;
};

prometheus::Family<prometheus::Counter>& counters(Registry& registry, const char* name,
                                                  const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

prometheus::Family<prometheus::Gauge>& gauges(Registry& registry, const char* name,
                                              const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

prometheus::Histogram& latency_histogram(Registry& registry) {
  const prometheus::Histogram::BucketBoundaries seconds = {
      0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30};
  return prometheus::BuildHistogram()
      .Name("tiltyard_commit_seconds")
      .Help("From a request's arrival to its outcome")
      .Register(registry)
      .Add({}, seconds);
}

void report_table(Registry& registry, const std::string& table, const TableFigures& figures) {
  const Statistics& statistics = figures.statistics;
  const auto count = [&](const char* name, const char* help, auto value,
                         prometheus::Labels labels = {}) {
    labels["table"] = table;
    counters(registry, name, help).Add(labels).Increment(static_cast<double>(value));
  };
  const auto gauge = [&](const char* name, const char* help, std::uint64_t value) {
    gauges(registry, name, help).Add({{"table", table}}).Set(static_cast<double>(value));
  };
  gauge("tiltyard_in_flight", "Submissions that await their outcome", statistics.in_flight);
  gauge("tiltyard_key_index_bytes", "Memory of the table's key indices",
        statistics.key_index_bytes);
  gauge("tiltyard_fragments", "Fragments of the newest version seen", statistics.fragments);
  gauge("tiltyard_upkeep_problems", "Things that upkeep has had to leave undone",
        statistics.upkeep.problems.size());
  for (const auto& [kind, member] : core::kUpkeepCounts)
    count("tiltyard_upkeep_total", "What upkeep has done", statistics.upkeep.*member,
          {{"kind", kind}});
  for (const auto& [status, times] : figures.outcomes) {
    count("tiltyard_table_outcomes_total", "Submissions, by table and outcome", times,
          {{"status", std::string(to_string(status))}});
  }
  count("tiltyard_versions_total", "Versions published", statistics.versions);
  count("tiltyard_transactions_total", "Transactions in those versions", statistics.transactions);
  count("tiltyard_manifest_bytes_total", "Bytes of their manifests", statistics.manifest_bytes);
  for (const auto& [event, times] : statistics.events) {
    count("tiltyard_events_total", "Uncommon events, such as lost races", times,
          {{"event", event}});
  }
  for (const auto& [kind, times] : statistics.store_requests) {
    count("tiltyard_store_requests_total", "Calls to the store", times, {{"kind", kind}});
  }
  for (const auto& [actor, times] :
       {std::pair("writer", statistics.writer), std::pair("resolver", statistics.resolver),
        std::pair("builder", statistics.builder), std::pair("log_writer", statistics.log_writer)}) {
    using Seconds = std::chrono::duration<double>;
    count("tiltyard_stage_queued_seconds_total", "Time that work waited for a stage",
          Seconds(times.queued).count(), {{"stage", actor}});
    count("tiltyard_stage_working_seconds_total", "Time that a stage worked, I/O included",
          Seconds(times.working).count(), {{"stage", actor}});
  }
}

}  // namespace

Metrics::Metrics(const TableCache& tables, const Quota& request_memory)
    : tables_(tables),
      request_memory_(request_memory),
      duplicates_(
          counters(registry_, "tiltyard_duplicates_total", "Receipts that were repeated").Add({})),
      latency_(latency_histogram(registry_)),
      errors_(counters(registry_, "tiltyard_call_errors_total", "Calls that ended in an error")) {
  auto& outcomes = counters(registry_, "tiltyard_outcomes_total", "Submissions, by outcome");
  for (const Outcome::Status status : kOutcomeStatuses) {
    outcomes_[status] = &outcomes.Add({{"status", std::string(to_string(status))}});
  }
}

void Metrics::count_outcome(const Outcome& outcome, CachedTable* table,
                            std::chrono::duration<double> latency) {
  if (table != nullptr) ++table->outcomes.at(static_cast<std::size_t>(outcome.status));
  outcomes_.at(outcome.status)->Increment();
  if (outcome.duplicate) duplicates_.Increment();
  latency_.Observe(latency.count());
}

void Metrics::count_error(const absl::Status& error) {
  errors_.Add({{"code", absl::StatusCodeToString(error.code())}}).Increment();
}

std::vector<prometheus::MetricFamily> Metrics::Collect() const {
  // The per-table metrics are built anew for each scrape, so that a closed table leaves no series
  // behind.
  Registry current;
  std::map<std::string, TableFigures> tables;
  tables_.for_each_open([&tables](const CachedTable& open) {
    TableFigures& figures = tables[open.name] = {open.table.statistics()};
    for (const Outcome::Status status : kOutcomeStatuses)
      figures.outcomes[status] = open.outcomes.at(static_cast<std::size_t>(status));
  });
  gauges(current, "tiltyard_open_tables", "Tables held open")
      .Add({})
      .Set(static_cast<double>(tables.size()));
  gauges(current, "tiltyard_request_memory_bytes", "Memory set aside for requests")
      .Add({})
      .Set(static_cast<double>(request_memory_.used()));
  for (const auto& [name, figures] : tables) report_table(current, name, figures);

  std::vector<prometheus::MetricFamily> families = registry_.Collect();
  std::ranges::move(current.Collect(), std::back_inserter(families));
  return families;
}

}  // namespace tiltyard::server
