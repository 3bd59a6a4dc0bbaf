#include "io/table/deletion_cache.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/format/deletion_file.h"
#include "core/format/paths.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kDeletionFilesReadAtOnce = 256;

}  // namespace

Task<core::Deletions::Loaded> read_deletions(const Files& files, core::StatePtr state,
                                             pb::DataFragment fragment) {
  CO_ASSIGN_OR_RETURN(const std::string path, core::deletion_path(state->header, fragment));
  absl::StatusOr<core::Bitmap> offsets;
  for (int attempt = 0; attempt < kReadsBeforeDamage; ++attempt) {
    CO_ASSIGN_OR_RETURN(const Contents file,
                        co_await files.read(path, Range::whole(core::kMaxDeletionFileBytes)));
    offsets = core::parse_deletion_file(fragment, file.bytes);
    if (offsets.ok()) co_return std::make_shared<const core::Bitmap>(*std::move(offsets));
  }
  co_return core::about(path, offsets.status());
}

Task<core::Deletions> DeletionCache::load(std::vector<Wanted> wanted, core::Deletions known) {
  std::set<core::Deletions::Key> asked;
  std::deque<std::pair<core::Deletions::Key, Task<core::Deletions::Loaded>>> reads;
  for (auto next = wanted.begin(); next != wanted.end() || !reads.empty();) {
    if (next == wanted.end() || reads.size() == kDeletionFilesReadAtOnce) {
      const core::Deletions::Loaded offsets = co_await reads.front().second;
      if (offsets.ok()) remember(reads.front().first, *offsets);
      known.add(reads.front().first, offsets);
      reads.pop_front();
      continue;
    }
    auto& [state, fragment] = *next++;
    const core::Deletions::Key key = core::Deletions::key_of(fragment);
    if (!fragment.has_deletion_file() || known.all().contains(key)) continue;
    if (auto offsets = lookup(key)) {
      known.add(key, std::move(offsets));
    } else if (asked.insert(key).second) {
      reads.emplace_back(key, read_deletions(*files_, state, std::move(fragment)));
    }
  }
  co_return known;
}

void DeletionCache::remember(const core::Deletions& deletions) {
  for (const auto& [key, offsets] : deletions.all()) remember(key, offsets.value());
}

void DeletionCache::remember(const core::Deletions::Key& key,
                             std::shared_ptr<const core::Bitmap> offsets) {
  young_bytes_ += 256 + (2 * offsets->size());
  young_.insert_or_assign(key, std::move(offsets));
  if (young_bytes_ <= max_bytes_ / 2) return;
  old_ = std::exchange(young_, {});
  young_bytes_ = 0;
}

std::shared_ptr<const core::Bitmap> DeletionCache::lookup(const core::Deletions::Key& key) {
  if (const auto found = young_.find(key); found != young_.end()) return found->second;
  const auto found = old_.find(key);
  if (found == old_.end()) return nullptr;
  auto offsets = found->second;
  remember(key, offsets);
  return offsets;
}

}  // namespace tiltyard::io
