#include "core/resolve/history.h"

#include <algorithm>

#include "core/base/invariant.h"
#include "core/change/transaction_files.h"

namespace tiltyard::core {
namespace {

bool changes_only_rows(const Change& change) {
  const pb::Transaction& transaction = change.transaction;
  return transaction.has_append() || transaction.has_deletion() || transaction.has_update();
}

/// The fragments under which a change is indexed.
std::vector<std::uint32_t> indexed_fragments(const Change& change) {
  if (change.transaction.has_append()) return {};
  Bitmap ids = change.touched();
  if (change.transaction.has_rewrite()) {
    for (const auto* fragment : new_fragments(change.transaction)) {
      if (fragment->id() != 0) ids.add(fragment->id());
    }
  }
  return ids.values();
}

/// An estimate of the memory that a change takes. Decoded messages take several times their encoded
/// size.
std::size_t memory_of(const Change& change) {
  std::size_t bytes = sizeof change + (6 * change.transaction.ByteSizeLong());
  for (const auto& [id, offsets] : change.rows)
    bytes += 256 + std::min<std::size_t>(2 * offsets.size(), 1 << 17);
  return bytes;
}

/// No conflict rule looks at what an Append added, so a run of Appends is kept as a single one.
bool repeats_an_append(const Change& change, const std::vector<ChangePtr>& earlier) {
  return change.transaction.has_append() && !earlier.empty() &&
         earlier.back()->transaction.has_append();
}

}  // namespace

void History::Record::add(Change change) {
  if (repeats_an_append(change, changes)) return;
  if (change.transaction.has_append()) *change.transaction.mutable_append() = pb::Append();
  changes.push_back(std::make_shared<const Change>(std::move(change)));
}

const History::Record* History::find(std::uint64_t version) const {
  if (empty() || version < oldest().link.version || version > newest().link.version) return nullptr;
  const Record& record = records_[version - oldest().link.version];
  INVARIANT(record.link.version == version);
  return &record;
}

bool History::reaches(std::uint64_t read_version) const {
  return find(read_version) != nullptr && illegible_.upper_bound(read_version) == illegible_.end();
}

void History::push_oldest(Record record) {
  const std::uint64_t version = record.link.version;
  INVARIANT(empty() || version + 1 == oldest().link.version);
  if (!record.legible) illegible_.insert(version);
  for (std::uint32_t i = 0; i < record.changes.size(); ++i) index({version, i}, record.changes[i]);
  records_.push_front(std::move(record));
}

void History::push_newest(Record record) {
  INVARIANT(empty() || record.link.version == newest().link.version + 1);
  if (!record.legible) illegible_.insert(record.link.version);
  std::vector<ChangePtr> changes = std::exchange(record.changes, {});
  records_.push_back(std::move(record));
  for (ChangePtr& change : changes) add(std::move(change));
}

void History::add(ChangePtr change) {
  INVARIANT(!empty());
  Record& record = records_.back();
  if (repeats_an_append(*change, record.changes)) return;
  index({record.link.version, static_cast<std::uint32_t>(record.changes.size())}, change);
  record.changes.push_back(std::move(change));
}

void History::truncate(Position position) {
  while (!empty() && newest().link.version >= position.version) {
    Record& record = records_.back();
    const std::uint32_t kept = record.link.version == position.version ? position.index : 0;
    while (record.changes.size() > kept) {
      unindex({record.link.version, static_cast<std::uint32_t>(record.changes.size() - 1)},
              *record.changes.back());
      record.changes.pop_back();
    }
    if (kept > 0) return;
    illegible_.erase(record.link.version);
    records_.pop_back();
  }
}

void History::trim(std::uint64_t keep_from, std::size_t max_versions, std::size_t max_bytes) {
  while (!empty() && oldest().link.version < keep_from &&
         (records_.size() > max_versions || bytes_ > max_bytes)) {
    const Record& record = oldest();
    for (std::uint32_t i = 0; i < record.changes.size(); ++i) {
      unindex({record.link.version, i}, *record.changes[i]);
    }
    illegible_.erase(record.link.version);
    records_.pop_front();
  }
}

std::vector<History::Entry> History::concerning(const Change& mine, Position from) const {
  std::vector<Entry> entries;
  if (!changes_only_rows(mine)) {
    for (const Record* record = find(from.version); record != nullptr;
         record = find(record->link.version + 1)) {
      for (std::uint32_t i = 0; i < record->changes.size(); ++i) {
        const Position position{record->link.version, i};
        if (position >= from) entries.push_back({position, record->changes[i]});
      }
    }
    return entries;
  }

  const auto gather = [&](const Index& changes) {
    for (auto at = changes.lower_bound(from); at != changes.end(); ++at) {
      entries.push_back({at->first, at->second});
    }
  };
  gather(structural_);
  if (mine.keys) gather(inserting_);
  for (const std::uint32_t id : indexed_fragments(mine)) {
    for (auto at = by_fragment_.lower_bound({id, from});
         at != by_fragment_.end() && at->first.first == id; ++at) {
      entries.push_back({at->first.second, at->second});
    }
  }
  std::ranges::sort(entries, {}, &Entry::position);
  entries.erase(std::ranges::unique(entries, {}, &Entry::position).begin(), entries.end());
  return entries;
}

std::optional<History::Entry> History::first_use(std::uint32_t fragment, Position from) const {
  const auto at = by_fragment_.lower_bound({fragment, from});
  if (at == by_fragment_.end() || at->first.first != fragment) return std::nullopt;
  return Entry{at->first.second, at->second};
}

void History::index(Position position, const ChangePtr& change) {
  if (!changes_only_rows(*change)) structural_.emplace(position, change);
  if (change->transaction.has_append() || change->transaction.has_update()) {
    inserting_.emplace(position, change);
  }
  for (const std::uint32_t id : indexed_fragments(*change)) {
    const bool is_new = by_fragment_.emplace(std::pair(id, position), change).second;
    INVARIANT(is_new);
  }
  bytes_ += memory_of(*change);
}

void History::unindex(Position position, const Change& change) {
  structural_.erase(position);
  inserting_.erase(position);
  for (const std::uint32_t id : indexed_fragments(change)) by_fragment_.erase({id, position});
  const std::size_t bytes = memory_of(change);
  INVARIANT(bytes <= bytes_);
  bytes_ -= bytes;
}

}  // namespace tiltyard::core
