#include "io/table/upkeep/merge.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/status.h"
#include "core/index/reuse_history.h"
#include "core/index/system_entries.h"
#include "core/upkeep/fragment_merger.h"
#include "core/upkeep/merge_planner.h"
#include "io/table/deletion_cache.h"
#include "io/table/reuse_history_file.h"

namespace tiltyard::io {
namespace {

constexpr std::size_t kFragmentsReadAtOnce = 256;
/// What it costs to open a file of any size, in the bytes that `Compute` counts.
constexpr std::size_t kWorkForAFile = 8192;

bool is_for_good(const absl::Status& status) {
  return absl::IsDataLoss(status) || absl::IsUnimplemented(status) ||
         absl::IsInvalidArgument(status) || absl::IsOutOfRange(status);
}

class Merge {
 public:
  Merge(const Files& files, MergeJob job, Compute compute, core::FragmentMerger merger)
      : files_(files),
        job_(std::move(job)),
        compute_(std::move(compute)),
        merger_(std::move(merger)) {}

  Task<absl::StatusOr<StagedMerge>> run() {
    for (std::span<const std::uint32_t> rest = job_.fragments; !rest.empty() && !is_full();) {
      const auto some = rest.first(std::min(rest.size(), kFragmentsReadAtOnce));
      rest = rest.subspan(some.size());
      CO_ASSIGN_OR_RETURN(const std::vector<pb::DataFragment> fragments, co_await choose(some));
      CO_RETURN_IF_ERROR(co_await add(fragments));
    }
    const auto& merged = merger_.group().old_fragments();
    if (merged.size() < 2 && (merged.empty() || !merged[0].has_deletion_file()))
      co_return std::move(staged_);

    staged_.is_full = 2 * merger_.bytes() >= job_.max_bytes;
    core::MergedFragment result;
    const auto encode = [&] { result = std::move(merger_).finish(job_.seed); };
    co_await compute_(merger_.bytes() * 4, encode);
    staged_.rewrite = std::move(result.rewrite);
    staged_.path = result.file.path;
    const std::vector<File> file = {{staged_.path, one_piece(std::move(result.file.bytes))}};
    CO_RETURN_IF_ERROR(co_await files_.write(file));
    co_return std::move(staged_);
  }

 private:
  bool is_full() const {
    return merger_.bytes() >= job_.max_bytes || bytes_read_ >= job_.max_bytes;
  }

  /// Those whose files fit the memory. The plan had to guess the sizes that the manifest leaves
  /// out.
  Task<absl::StatusOr<std::vector<pb::DataFragment>>> choose(std::span<const std::uint32_t> ids) {
    std::vector<pb::DataFragment> all;
    std::vector<std::string> unsized;
    for (const std::uint32_t id : ids) {
      for (const pb::DataFile& file :
           all.emplace_back(job_.state->fragments.find(id).value()).files()) {
        if (file.file_size_bytes() == 0) unsized.push_back("data/" + file.path());
      }
    }
    std::vector<absl::StatusOr<std::uint64_t>> sizes;
    if (!unsized.empty()) sizes = co_await files_.measure(std::move(unsized));

    std::vector<pb::DataFragment> chosen;
    auto size = sizes.begin();
    for (pb::DataFragment& fragment : all) {
      std::uint64_t bytes = 0;
      // A file that cannot be measured is found at fault when it is read.
      for (const pb::DataFile& file : fragment.files())
        bytes += file.file_size_bytes() > 0 ? file.file_size_bytes() : (size++)->value_or(0);
      if (bytes > job_.max_bytes ||
          (2 * bytes >= job_.max_bytes && !fragment.has_deletion_file())) {
        staged_.left_out.emplace(fragment.id(), absl::OkStatus());
      } else if (bytes_read_ < job_.max_bytes) {
        bytes_read_ += bytes;
        chosen.push_back(std::move(fragment));
      }
    }
    co_return chosen;
  }

  Task<absl::Status> add(const std::vector<pb::DataFragment>& fragments) {
    std::vector<std::string> paths;
    std::vector<DeletionCache::Wanted> wanted;
    for (const pb::DataFragment& fragment : fragments) {
      for (const pb::DataFile& file : fragment.files()) paths.push_back("data/" + file.path());
      if (fragment.has_deletion_file()) wanted.push_back({job_.state, fragment});
    }
    DeletionCache uncached(files_, 0);
    const Task<core::Deletions> loading = uncached.load(std::move(wanted));
    const auto contents = co_await files_.read_each(paths, Range::whole(job_.max_bytes));
    const core::Deletions deletions = co_await loading;

    std::size_t work = 0;
    for (const auto& file : contents)
      work += kWorkForAFile + (file.ok() ? 4 * file->bytes.size() : 0);
    absl::Status status;
    const auto decode = [&] {
      std::size_t next = 0;
      for (const pb::DataFragment& fragment : fragments) {
        if (!status.ok() || merger_.bytes() >= job_.max_bytes) break;
        absl::Status fault;
        std::vector<std::string_view> files;
        for (const std::size_t end = next + fragment.files_size(); next < end; ++next) {
          fault.Update(check_read_whole(contents[next], paths[next]));
          if (fault.ok()) files.emplace_back(contents[next]->bytes);
        }
        if (fault.ok()) fault = add_one(fragment, files, deletions);
        if (is_for_good(fault) || absl::IsNotFound(fault)) {
          staged_.left_out.emplace(fragment.id(), fault);
        } else {
          status = fault;
        }
      }
    };
    co_await compute_(work, decode);
    co_return status;
  }

  absl::Status add_one(const pb::DataFragment& fragment, std::span<const std::string_view> files,
                       const core::Deletions& deletions) {
    ASSIGN_OR_RETURN(const core::Bitmap live, deletions.live_in(fragment));
    ASSIGN_OR_RETURN(const bool is_added, merger_.add(fragment, files, live));
    if (!is_added) staged_.left_out.emplace(fragment.id(), absl::OkStatus());
    return absl::OkStatus();
  }

  const Files& files_;
  MergeJob job_;
  Compute compute_;
  core::FragmentMerger merger_;
  std::uint64_t bytes_read_ = 0;
  StagedMerge staged_;
};

}  // namespace

Task<absl::StatusOr<StagedMerge>> stage_merge(const Files& files, MergeJob job, Compute compute) {
  CO_ASSIGN_OR_RETURN(core::FragmentMerger merger,
                      core::FragmentMerger::for_table(job.state->header, job.max_bytes));
  Merge merge(files, std::move(job), std::move(compute), std::move(merger));
  co_return co_await merge.run();
}

Task<absl::Status> read_indexed_fragments(const Files& files, core::StatePtr state,
                                          core::Bitmap& indexed) {
  const pb::IndexMetadata* entry = core::find_reuse_entry(state->indices);
  std::string history;
  if (const auto path =
          entry == nullptr ? std::nullopt : core::external_history_path(state->header, *entry)) {
    CO_ASSIGN_OR_RETURN(history, co_await read_reuse_history(files, *path));
  }
  co_return core::find_indexed_fragments(*state, history, indexed);
}

}  // namespace tiltyard::io
