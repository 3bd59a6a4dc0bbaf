#include "io/table/archive/combine_indices.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/log/combined_index_set.h"

namespace tiltyard::io {
namespace {

/// A backlog is worked off over several calls, so that new frames never wait long.
constexpr int kMaxShardsAtOnce = 2;

/// Unsound pages are read again, since whatever is built from them stays incomplete.
Task<absl::StatusOr<std::string>> read_shard_pages(const Files& files, core::ShardPages pages) {
  const auto range = Range::from(pages.range.position, pages.range.size);
  for (int reads = 1;; ++reads) {
    CO_ASSIGN_OR_RETURN(Contents contents, co_await files.read(pages.path, range));
    if (reads == kReadsBeforeDamage || core::CombinedIndex::is_sound(pages, contents.bytes))
      co_return std::move(contents.bytes);
  }
}

Task<absl::StatusOr<std::string>> build_shard(const Files& files, Catalog& catalog,
                                              const core::ShardPlan& plan) {
  core::ShardBuilder builder(plan.index, plan.shard);
  if (plan.parts.empty()) {
    for (std::size_t i = plan.index.first_segment(); i < plan.index.end_segment(); ++i) {
      CO_ASSIGN_OR_RETURN(const auto traces, co_await catalog.live_file(i).traces());
      builder.add_segment(traces);
    }
  }
  for (const core::CombinedIndex& part : plan.parts) {
    const core::ShardPages pages = builder.pages_needed_of(part);
    CO_ASSIGN_OR_RETURN(const std::string bytes, co_await read_shard_pages(files, pages));
    builder.add_part(part, bytes);
  }
  co_return std::move(builder).finish();
}

}  // namespace

Task<absl::Status> combine_indices(const Files& files, const core::ArchiveTuning& tuning,
                                   Catalog& catalog) {
  for (int i = 0; i < kMaxShardsAtOnce; ++i) {
    const std::optional<core::ShardPlan> plan = catalog.combined().plan(catalog.segments(), tuning);
    if (!plan) break;
    const core::ShardName name = plan->index.shard_name(plan->shard);
    CO_ASSIGN_OR_RETURN(std::string bytes, co_await build_shard(files, catalog, *plan));
    const File shard{name.path(), one_piece(std::move(bytes))};
    const absl::Status created = co_await files.create(shard);
    if (!created.ok() && !absl::IsAlreadyExists(created)) co_return created;
    catalog.add_shard(name);
  }

  std::vector<std::string> paths;
  paths.reserve(catalog.combined().obsolete().size());
  for (const core::ShardName& name : catalog.combined().obsolete()) paths.push_back(name.path());
  if (paths.empty()) co_return absl::OkStatus();
  co_return co_await files.remove(paths);
}

}  // namespace tiltyard::io
