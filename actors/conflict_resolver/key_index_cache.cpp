#include "actors/conflict_resolver/key_index_cache.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/base/status.h"
#include "core/change/row_write.h"
#include "io/table/key_loading.h"

namespace tiltyard::actors {
namespace {

/// A table can change faster than its keys are read. After so many loads in the background the
/// other commits wait for the rest, or the writes that need the index might wait for ever.
constexpr int kMaxBackgroundLoads = 3;

/// Calls `visit` with each key that the submission looks up.
template <class Visit>
void for_each_key(const core::Waiting& waiting, const Visit& visit) {
  if (waiting.archived || !waiting.member->writes_rows()) return;
  for (const core::ChangePtr& step : waiting.member->steps) {
    if (step->row_write && step->row_write->looks_up_keys()) visit(step->row_write->key);
  }
}

/// A file that the table has lost, or cannot name, is no fault of the write's.
absl::Status as_load_failure(const absl::Status& status) {
  if (absl::IsUnimplemented(status) || absl::IsFailedPrecondition(status))
    return core::about("the table's keys cannot be read", status);
  return absl::UnavailableError("the table's keys cannot be read: " +
                                std::string(status.message()));
}

}  // namespace

void KeyIndexCache::rewound(const core::StatePtr& head) {
  for (auto& [names, entry] : entries_) entry.rewound_to = head;
}

Task<core::KeyIndices> KeyIndexCache::prepare(std::deque<core::Waiting>& queue,
                                              core::StatePtr base) {
  std::set<core::KeyNames> wanted;
  for (core::Waiting& waiting : queue) {
    waiting.awaits_keys = false;
    if (base->exists())
      for_each_key(waiting, [&](const core::KeyNames& names) { wanted.insert(names); });
  }
  core::KeyIndices indices;
  if (wanted.empty()) co_return indices;

  for (const core::KeyNames& names : wanted) {
    const std::optional<absl::Status> moved = co_await move_to(base, names, wanted);
    if (!moved) continue;
    if (moved->ok()) {
      indices.emplace(names, &entries_.at(names).index);
    } else {
      indices.emplace(names, *moved);
    }
  }
  for (core::Waiting& waiting : queue) {
    for_each_key(waiting, [&](const core::KeyNames& names) {
      const auto index = indices.find(names);
      waiting.awaits_keys |= index == indices.end();
      // A file may be missing only because there is a newer head, and cleanup has run.
      if (index != indices.end() && absl::IsUnavailable(index->second.status()))
        waiting.saw_fresh_head = false;
    });
  }
  report_memory();
  co_return indices;
}

void KeyIndexCache::drop_unused(const std::deque<core::Waiting>& queue) {
  if (entries_.empty() || std::ranges::any_of(queue, &core::Waiting::awaits_keys)) return;
  const Instant now = services_.timers.now();
  std::erase_if(entries_, [&](const auto& named) {
    const Entry& entry = named.second;
    entry.loading.rethrow();
    if (!entry.loading.done()) return false;
    const Instant expiry = entry.last_used + environment_.tuning.key_index_lifetime;
    if (expiry > now) expiry_.set(expiry);
    return expiry <= now;
  });
  report_memory();
}

Task<std::optional<absl::Status>> KeyIndexCache::move_to(core::StatePtr base,
                                                         const core::KeyNames& names,
                                                         const std::set<core::KeyNames>& wanted) {
  Entry& entry = entries_.try_emplace(names, names, environment_.key_memory).first->second;
  entry.last_used = services_.timers.now();
  absl::Status status;
  while (true) {
    if (!entry.loading.done()) co_return std::nullopt;
    // Any other failure may be over by now, or be of a version that has since been cleaned up.
    if (entry.background_loads > 0) status = entry.loading.take();
    if (absl::IsUnimplemented(status) && entry.index.state() == base) break;

    status = aim(entry, names, base);
    if (status.ok() && !entry.index.behind().empty()) status = reserve_memory(entry, wanted);
    if (!status.ok()) {
      entries_.erase(names);
      co_return status;
    }
    if (entry.index.behind().empty()) break;
    if (!is_far_behind(entry) || entry.background_loads == kMaxBackgroundLoads) {
      status = co_await load(entry);
      break;
    }
    metrics_.count(Counter::kWaitedForKeys);
    ++entry.background_loads;
    entry.loading = load(entry);
  }
  entry.background_loads = 0;
  co_return status;
}

absl::Status KeyIndexCache::aim(Entry& entry, const core::KeyNames& names,
                                const core::StatePtr& base) {
  // The index may have read a staged file of a version that was never published. Its owner is free
  // to write it anew, and to commit it under the same name and fragment id.
  const core::StatePtr head = std::exchange(entry.rewound_to, nullptr);
  if (head && !entry.index.aim_at(head).ok()) entry.index = core::KeyIndex(names);
  return entry.index.aim_at(base);
}

absl::Status KeyIndexCache::reserve_memory(Entry& entry, const std::set<core::KeyNames>& wanted) {
  const std::size_t bytes = entry.index.bytes_when_current();
  if (entry.memory.try_set(bytes)) return absl::OkStatus();
  const std::size_t limit = environment_.key_memory->limit();
  if (bytes <= limit) {
    std::erase_if(entries_, [&wanted](const auto& named) { return !wanted.contains(named.first); });
    if (entry.memory.try_set(bytes)) return absl::OkStatus();
  }
  return core::unsupported(
      "a key index of %d bytes, when all of a coordinator's may take %d together", bytes, limit);
}

bool KeyIndexCache::is_far_behind(const Entry& entry) const {
  const core::KeyIndex::Unread unread = entry.index.unread();
  return !entry.was_ever_current || unread.rows > environment_.tuning.keys_read_at_once ||
         unread.fragments > environment_.tuning.key_files_read_at_once;
}

Task<absl::Status> KeyIndexCache::load(Entry& entry) {
  const io::Compute compute = std::bind_front(&Offloader::run, &services_.offloader);
  const absl::Status status =
      co_await io::load_keys(services_.files, entry.index, last_built_, compute);
  entry.memory.set(entry.index.bytes());
  entry.last_used = services_.timers.now();
  entry.was_ever_current = entry.was_ever_current || status.ok();
  co_return status.ok() ? status : as_load_failure(status);
}

void KeyIndexCache::report_memory() {
  std::size_t bytes = 0;
  for (const auto& [names, entry] : entries_) bytes += entry.memory.bytes();
  metrics_.set_key_index_bytes(bytes);
}

}  // namespace tiltyard::actors
