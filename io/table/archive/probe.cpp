#include "io/table/archive/probe.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/log/combined_index.h"

namespace tiltyard::io {
namespace {

/// These bound the memory of reads in flight.
constexpr std::size_t kSegmentsProbedAtOnce = 64;
constexpr std::size_t kPagesReadAtOnce = 128;

class Probe {
 public:
  Probe(const Files& files, Catalog& catalog, std::span<const core::UuidKey> keys,
        bool keep_filters)
      : files_(&files),
        catalog_(&catalog),
        keys_(keys),
        first_kept_(keep_filters ? catalog.first_kept() : catalog.segments().live().size()) {}

  Task<absl::StatusOr<ProbeHits>> run() {
    std::vector<const core::CombinedIndex*> indices;
    std::vector<Task<absl::StatusOr<Positions>>> answers;
    Positions uncovered;
    std::size_t next = 0;
    for (const core::CombinedIndex& index : catalog_->combined().usable()) {
      if (index.first_segment() >= first_kept_) break;
      indices.push_back(&index);
      answers.push_back(ask_pages(index));
      append_range(uncovered, std::exchange(next, index.end_segment()), index.first_segment());
    }
    append_range(uncovered, next, catalog_->segments().live().size());

    Positions all_keys;
    append_range(all_keys, 0, keys_.size());
    CO_RETURN_IF_ERROR(co_await ask_filters(uncovered, all_keys));
    for (std::size_t i = 0; i < indices.size(); ++i) {
      CO_ASSIGN_OR_RETURN(const Positions unanswered, co_await answers[i]);
      if (unanswered.empty()) continue;
      Positions covered;
      append_range(covered, indices[i]->first_segment(), indices[i]->end_segment());
      CO_RETURN_IF_ERROR(co_await ask_filters(covered, unanswered));
    }
    co_return std::move(hits_);
  }

 private:
  /// Among the keys, or among the live segments.
  using Positions = std::vector<std::size_t>;

  static void append_range(Positions& positions, std::size_t first, std::size_t end) {
    positions.resize(positions.size() + (end - first));
    const std::span added = std::span(positions).last(end - first);
    std::iota(added.begin(), added.end(), first);
  }

  /// Gives the keys for which the index has no answer.
  Task<absl::StatusOr<Positions>> ask_pages(const core::CombinedIndex& index) {
    Positions unanswered;
    std::deque<Pending<std::vector<absl::StatusOr<Contents>>>> reads;
    for (std::size_t key = 0; key < keys_.size(); ++key, reads.pop_front()) {
      while (reads.size() < std::min(kPagesReadAtOnce, keys_.size() - key)) {
        const core::ShardPages page = index.page_for(keys_[key + reads.size()]);
        // Unlike `read`, this never takes the connections that a manifest's put needs.
        reads.push_back(
            files_->read_each({page.path}, Range::from(page.range.position, page.range.size)));
      }
      const auto& oldest = reads.front();
      const auto page = co_await oldest;
      CO_RETURN_IF_ERROR(page.front().status());
      if (const auto segments = index.segments_for(keys_[key], page.front()->bytes)) {
        for (const std::size_t segment : *segments) hits_[segment].push_back(key);
      } else {
        unanswered.push_back(key);
      }
    }
    co_return unanswered;
  }

  Task<absl::Status> ask_filters(const Positions& segments, const Positions& keys) {
    std::deque<Task<absl::StatusOr<std::optional<Positions>>>> probes;
    for (std::size_t i = 0; i < segments.size(); ++i, probes.pop_front()) {
      while (probes.size() < std::min(kSegmentsProbedAtOnce, segments.size() - i)) {
        const std::size_t segment = segments[i + probes.size()];
        probes.push_back(
            catalog_->live_file(segment).probe_filters(keys_, keys, segment >= first_kept_));
      }
      const auto& oldest = probes.front();
      CO_ASSIGN_OR_RETURN(std::optional<Positions> passed, co_await oldest);
      if (!passed) {
        // Indices are rebuilt one at a time, since each rebuild reads a whole segment.
        SegmentFile& file = catalog_->live_file(segments[i]);
        CO_RETURN_IF_ERROR(co_await file.rebuild_index());
        passed = file.probe_cached_filters(keys_, keys);
        catalog_->trim();
      }
      for (const std::size_t key : *passed) hits_[segments[i]].push_back(key);
    }
    co_return absl::OkStatus();
  }

  const Files* files_;
  Catalog* catalog_;
  std::span<const core::UuidKey> keys_;
  /// The place of the oldest segment whose filters are to stay in memory.
  std::size_t first_kept_;
  ProbeHits hits_;
};

}  // namespace

Task<absl::StatusOr<ProbeHits>> probe_segments(const Files& files, Catalog& catalog,
                                               std::span<const core::UuidKey> keys,
                                               bool keep_filters) {
  if (keys.empty()) co_return ProbeHits();
  Probe probe(files, catalog, keys, keep_filters);
  co_return co_await probe.run();
}

}  // namespace tiltyard::io
