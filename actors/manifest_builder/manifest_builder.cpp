#include "actors/manifest_builder/manifest_builder.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "io/table/reuse_history_file.h"

namespace tiltyard::actors {
namespace {

/// NotFound would make the outcome `invalid`, but a file that the table itself has lost is no fault
/// of the submitter's.
absl::Status blame_table(const absl::Status& status) {
  return absl::IsNotFound(status) ? absl::UnavailableError(status.message()) : status;
}

std::uint64_t work_of(const core::Group& group) {
  std::uint64_t work = 0;
  for (const core::Accepted& accepted : group.accepted) work += accepted.member->work;
  return work;
}

}  // namespace

void ManifestBuilder::advance() {
  keep_running(work_, [this] { return work(); });
}

Task<Nothing> ManifestBuilder::work() {
  for (; !inbox_.empty(); inbox_.pop_front()) {
    const Resolved& message = inbox_.front();
    const Instant began = services_.timers.now();
    const core::BuildInputs inputs = co_await read_inputs(*message.group);
    std::variant<core::Candidate, std::vector<core::Rejection>> result;
    const auto build = [&] { result = builder_.build(*message.group, inputs); };
    co_await services_.offloader.run(work_of(*message.group), build);
    const Instant now = services_.timers.now();
    metrics_.count_batch(&Statistics::builder, began - message.sent, now - began);

    if (auto* rejections = std::get_if<std::vector<core::Rejection>>(&result)) {
      metrics_.count(Counter::kMemberRejected);
      for (core::Rejection& rejection : *rejections)
        rejection.reason = blame_table(rejection.reason);
      services_.peers.resolver(Rejected{message.generation, std::move(*rejections)});
      continue;
    }
    const Built built{
        message.generation,
        std::make_shared<const core::Candidate>(std::get<core::Candidate>(std::move(result))), now};
    // In this order, so that the resolver knows of a version before it hears that it is published.
    services_.peers.resolver(built);
    services_.peers.log_writer(built);
    if (built.candidate->has_version()) last_version_ = built.candidate;
    deletions_.remember(built.candidate->deletions);
  }
  co_return Nothing{};
}

Task<core::BuildInputs> ManifestBuilder::read_inputs(const core::Group& group) {
  core::BuildNeeds needs = core::BuildNeeds::of(group);
  std::vector<io::DeletionCache::Wanted> wanted;
  wanted.reserve(needs.deletions.size());
  for (auto& fragment : needs.deletions) wanted.push_back({group.base.state, std::move(fragment)});

  core::BuildInputs inputs;
  inputs.deletions = co_await deletions_.load(std::move(wanted), last_version_->deletions);
  for (const std::string& path : needs.files) {
    auto bytes = co_await read_reuse_history(path);
    inputs.files.emplace(path, std::move(bytes));
  }
  inputs.seed = random_seed(*environment_.entropy);
  // A `.txn` file whose name starts with a zero is left out of other coordinators' listings, so
  // they do not yield to it. That is right while the head is ours. After a lost race we may be the
  // one that is shut out, and so the file gets an ordinary name.
  const bool continues_our_run = group.base.state == last_version_->head.state;
  inputs.encoding = {
      .timestamp = environment_.clock->wall(),
      .max_inline_change_bytes = environment_.tuning.max_inline_change_bytes,
      .unannounced = continues_our_run && environment_.options.max_yield > Duration::zero()};
  co_return inputs;
}

Task<absl::StatusOr<std::string>> ManifestBuilder::read_reuse_history(std::string path) const {
  const auto unwritten = std::ranges::find(last_version_->files, path, &core::NewFile::path);
  if (unwritten != last_version_->files.end()) co_return unwritten->bytes;
  co_return co_await io::read_reuse_history(services_.files, std::move(path));
}

}  // namespace tiltyard::actors
