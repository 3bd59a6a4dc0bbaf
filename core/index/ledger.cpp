#include "core/index/ledger.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <ranges>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include "core/base/status.h"
#include "core/index/transition.h"

namespace tiltyard::core {
namespace {

using Transitions = std::vector<pb::ReuseTransition>;

/// The transition that consumes a fragment.
struct Consumer {
  std::size_t position;
  std::uint64_t physical_rows;
};

/// For each transition, the positions of those that consume its destinations.
absl::StatusOr<std::vector<std::vector<std::size_t>>> link_transitions(const Transitions& all) {
  absl::flat_hash_map<std::uint64_t, Consumer> consumers;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const auto& source : all[i].sources()) {
      if (!consumers.emplace(source.id(), Consumer{i, source.physical_rows()}).second) {
        return corrupt("the reuse history consumes fragment %d twice", source.id());
      }
    }
  }
  std::vector<std::vector<std::size_t>> followers(all.size());
  Bitmap produced;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const auto& made : all[i].destinations()) {
      if (produced.contains(made.id())) {
        return corrupt("the reuse history produces fragment %d twice", made.id());
      }
      produced.add(made.id());
      const auto consumer = consumers.find(made.id());
      if (consumer == consumers.end()) continue;
      if (consumer->second.physical_rows != made.physical_rows()) {
        return corrupt("the reuse history gives fragment %d two sizes", made.id());
      }
      followers[i].push_back(consumer->second.position);
    }
  }
  return followers;
}

/// The positions of the transitions, ordered so that each comes after those that made its sources.
absl::StatusOr<std::vector<std::size_t>> causal_order(const Transitions& all) {
  ASSIGN_OR_RETURN(const auto followers, link_transitions(all));
  std::vector<std::size_t> awaited(all.size());
  for (const auto& positions : followers) {
    for (const std::size_t follower : positions) ++awaited[follower];
  }
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (awaited[i] == 0) order.push_back(i);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const std::size_t follower : followers[order[next]]) {
      if (--awaited[follower] == 0) order.push_back(follower);
    }
  }
  if (order.size() != all.size()) return corrupt("the reuse history has a cycle");
  return order;
}

bool holds_any(const Bitmap& set, const std::vector<std::uint32_t>& ids) {
  return std::ranges::any_of(ids, [&](std::uint32_t id) { return set.contains(id); });
}

void add_each(Bitmap& set, const std::vector<std::uint32_t>& ids) {
  for (const std::uint32_t id : ids) set.add(id);
}

}  // namespace

absl::StatusOr<Ledger> Ledger::of(const pb::ReuseHistory& history) {
  Ledger ledger;
  Transitions transitions = transitions_of(history);
  ledger.complete_ = std::erase_if(transitions, std::not_fn(is_understood)) == 0;
  for (std::size_t i = 0; i < transitions.size(); ++i) {
    RETURN_IF_ERROR(about(absl::StrCat("record ", i, " of the reuse history"),
                          check_transition(transitions[i])));
  }
  ASSIGN_OR_RETURN(const auto order, causal_order(transitions));
  for (const std::size_t position : order) {
    const Step& step = ledger.steps_.emplace_back(
        Step{fragment_ids(transitions[position].sources()).values(),
             fragment_ids(transitions[position].destinations()).values()});
    add_each(ledger.sources_, step.sources);
    add_each(ledger.destinations_, step.destinations);
  }
  return ledger;
}

absl::StatusOr<Ledger> Ledger::load(const pb::Manifest& manifest, const pb::IndexMetadata* entry,
                                    const FileLookup& files) {
  ASSIGN_OR_RETURN(const pb::ReuseHistory history, load_history(manifest, entry, files));
  return of(history);
}

Bitmap Ledger::destinations_of(const Bitmap& fragments) const {
  Bitmap destinations;
  for (const Step& step : steps_) {
    if (holds_any(fragments, step.sources) || holds_any(destinations, step.sources)) {
      add_each(destinations, step.destinations);
    }
  }
  return destinations;
}

Bitmap Ledger::sources_of(const Bitmap& fragments) const {
  Bitmap sources;
  for (const Step& step : std::views::reverse(steps_)) {
    if (holds_any(fragments, step.destinations) || holds_any(sources, step.destinations)) {
      add_each(sources, step.sources);
    }
  }
  return sources;
}

Bitmap Ledger::translate(Bitmap coverage) const {
  for (const Step& step : steps_) {
    bool whole = true;
    for (const std::uint32_t source : step.sources) {
      whole = whole && coverage.contains(source);
      coverage.remove(source);
    }
    if (whole) add_each(coverage, step.destinations);
  }
  return coverage;
}

}  // namespace tiltyard::core
