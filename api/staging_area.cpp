// StagingArea: gives `core::Stages` the store and the pipeline.
#include <set>
#include <utility>

#include <absl/strings/escaping.h>

#include "api/open_table.h"
#include "api/platform.h"
#include "core/base/status.h"
#include "core/staging_area/stages.h"
#include "io/async/block_on.h"
#include "io/table/deletion_cache.h"
#include "tiltyard/staging.h"

namespace tiltyard {
namespace {

/// A staging area reads few deletion files, so a cache would not pay.
constexpr std::size_t kNoDeletionCache = 0;

std::string random_area_seed() {
  return absl::BytesToHexString(actors::random_seed(api::thread_entropy()));
}

/// A view's file is named after its contents, so one that already exists need not be written.
io::Task<absl::Status> create_view_files(const io::Files& files,
                                         std::vector<core::NewFile> wanted) {
  std::vector<io::Pending<absl::Status>> puts;
  puts.reserve(wanted.size());
  for (core::NewFile& file : wanted) {
    puts.push_back(files.create(
        {std::move(file.path), {std::make_shared<const std::string>(std::move(file.bytes))}}));
  }
  absl::Status first;
  for (auto& put : puts) {
    const absl::Status status = co_await put;
    if (!absl::IsAlreadyExists(status)) first.Update(status);
  }
  co_return first;
}

}  // namespace

struct StagingArea::State {
  absl::Status check_can_change() const {
    return may_be_committed ? core::incompatible("the stages are, or may be, committed")
                            : absl::OkStatus();
  }

  absl::Status store(std::vector<core::NewFile> files) {
    std::erase_if(files, [this](const core::NewFile& file) { return stored.contains(file.path); });
    std::set<std::string> paths;
    for (const core::NewFile& file : files) {
      stages.track_file(file.path);
      paths.insert(file.path);
    }
    RETURN_IF_ERROR(table->block_on(
        [&](const io::Files& store) { return create_view_files(store, std::move(files)); }));
    stored.merge(paths);
    return absl::OkStatus();
  }

  std::shared_ptr<api::OpenTable> table;
  core::Stages stages;
  /// The files of views that have been written.
  std::set<std::string> stored;
  bool may_be_committed = false;
};

StagingArea::StagingArea(const Table& table) : StagingArea(table, table.snapshot()) {}

StagingArea::StagingArea(const Table& table, const Snapshot& pinned)
    : state_(std::make_unique<State>(
          State{.table = table.table_, .stages = {pinned.state_, random_area_seed()}})) {}

StagingArea::StagingArea(StagingArea&& other) noexcept = default;
StagingArea& StagingArea::operator=(StagingArea&& other) noexcept = default;
StagingArea::~StagingArea() = default;

Snapshot StagingArea::view() const {
  Snapshot snapshot(state_->stages.view().state);
  snapshot.unstored_deletions_ = state_->stages.view().unstored;
  return snapshot;
}

absl::StatusOr<std::string> StagingArea::view_manifest() {
  const core::View& view = state_->stages.view();
  RETURN_IF_ERROR(state_->store(core::unstored_files(view)));
  return core::serialized_manifest(view);
}

absl::StatusOr<std::uint64_t> StagingArea::write_detached_view() {
  const core::View& view = state_->stages.view();
  if (std::optional<core::NewFile> manifest = core::detached_manifest(view)) {
    if (state_->table->pipeline->full_head().naming == core::Naming::kV1) {
      return core::unsupported("a detached version in a table with V1 manifest names");
    }
    RETURN_IF_ERROR(state_->store(core::unstored_files(view)));
    RETURN_IF_ERROR(state_->store({*std::move(manifest)}));
  }
  return view.state->header.version();
}

absl::StatusOr<StagedWrite> StagingArea::stage(Transaction transaction) {
  RETURN_IF_ERROR(state_->check_can_change());
  const auto read = [this](const core::StatePtr& state, const std::vector<Fragment>& fragments) {
    std::vector<io::DeletionCache::Wanted> wanted;
    wanted.reserve(fragments.size());
    for (const Fragment& fragment : fragments) wanted.push_back({state, fragment});
    io::BlockingLoop loop(state_->table->simulated);
    const io::Files files(state_->table->store, loop.post());
    io::DeletionCache reader(files, kNoDeletionCache);
    return loop.finish(reader.load(std::move(wanted)));
  };
  return state_->stages.add(std::move(transaction), read);
}

Version StagingArea::savepoint() const { return state_->stages.view().state->version(); }

absl::Status StagingArea::roll_back(Version savepoint) {
  RETURN_IF_ERROR(state_->check_can_change());
  return state_->stages.roll_back(savepoint);
}

Outcome StagingArea::commit(const CommitOptions& options) {
  actors::Submission submission{.transactions = state_->stages.transactions(),
                                .options = options,
                                .steps = state_->stages.steps()};
  Outcome outcome = api::submit(*state_->table, std::move(submission)).get();
  if (outcome.committed() || outcome.status == Outcome::Status::kUnknown)
    state_->may_be_committed = true;
  return outcome;
}

std::vector<std::string> StagingArea::unused_files() const {
  using enum core::Stages::CommitState;
  return state_->stages.unused_files(state_->may_be_committed ? kMaybeCommitted : kNotCommitted,
                                     *state_->table->pipeline->head());
}

}  // namespace tiltyard
