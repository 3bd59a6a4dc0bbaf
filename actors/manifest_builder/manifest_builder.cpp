#include "actors/manifest_builder/manifest_builder.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"

namespace tiltyard::actors {
namespace {

/// That a file of the table's own is missing is no fault of the submitter's.
absl::Status blame_table(const absl::Status& status) {
  return absl::IsNotFound(status) ? absl::UnavailableError(status.message()) : status;
}

}  // namespace

void ManifestBuilder::advance() {
  keep_running(work_, [this] { return work(); });
}

Task<Nothing> ManifestBuilder::work() {
  for (; !inbox_.empty(); inbox_.pop_front()) {
    const Resolved& message = inbox_.front();
    const Instant began = context_.now();
    const core::BuildInputs inputs = co_await read_inputs(*message.group);
    auto result = builder_.build(*message.group, inputs);
    const Instant now = context_.now();
    context_.board->count_batch(&Statistics::builder, began - message.sent, now - began);

    if (auto* rejections = std::get_if<std::vector<core::Rejection>>(&result)) {
      context_.board->count(Event::kMemberRejected);
      for (core::Rejection& rejection : *rejections)
        rejection.reason = blame_table(rejection.reason);
      context_.peers.resolver(Rejected{message.generation, std::move(*rejections)});
      continue;
    }
    const Built built{
        message.generation,
        std::make_shared<const core::Candidate>(std::get<core::Candidate>(std::move(result))), now};
    // In this order, so that the resolver knows of a version before it hears that it is published.
    context_.peers.resolver(built);
    context_.peers.log_writer(built);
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
    auto bytes = co_await read_file(path);
    inputs.files.emplace(path, std::move(bytes));
  }
  inputs.seed = context_.random_seed();
  // After a lost race we may be the one who is shut out, so any break in our run is announced.
  const bool continues_our_run = group.base.state == last_version_->head.state;
  inputs.encoding = {
      .timestamp = context_.environment.clock->wall(),
      .max_inline_change_bytes = context_.tuning().max_inline_change_bytes,
      .unannounced = continues_our_run && context_.options().max_yield > Duration::zero()};
  co_return inputs;
}

Task<absl::StatusOr<std::string>> ManifestBuilder::read_file(std::string path) const {
  const auto unwritten = std::ranges::find(last_version_->files, path, &core::NewFile::path);
  if (unwritten != last_version_->files.end()) co_return unwritten->bytes;
  CO_ASSIGN_OR_RETURN(io::Contents file, co_await context_.files.read(
                                             path, io::Range::whole(core::kMaxTransactionBytes)));
  co_return std::move(file.bytes);
}

}  // namespace tiltyard::actors
