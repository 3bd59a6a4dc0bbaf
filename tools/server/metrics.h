// What Prometheus is told. docs/server.md lists the metrics.
#pragma once

#include <chrono>
#include <map>
#include <vector>

#include <absl/status/status.h>
#include <prometheus/collectable.h>
#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "tiltyard/outcome.h"
#include "tools/server/open_tables.h"

namespace tiltyard::server {

/// Safe on any thread.
class Metrics : public prometheus::Collectable {
 public:
  explicit Metrics(const OpenTables& tables);

  void count_outcome(const Outcome& outcome, std::chrono::duration<double> latency);
  void count_error(const absl::Status& error);

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const OpenTables& tables_;
  prometheus::Registry registry_;
  std::map<Outcome::Status, prometheus::Counter*> outcomes_;
  prometheus::Counter& duplicates_;
  prometheus::Histogram& latency_;
  prometheus::Family<prometheus::Counter>& errors_;
};

}  // namespace tiltyard::server
