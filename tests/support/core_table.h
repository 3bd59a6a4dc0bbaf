// A table that takes transactions through `core` alone: no actor, store or thread.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "core/base/status.h"
#include "core/change/diff.h"
#include "core/manifest/builder.h"
#include "core/resolve/resolver.h"

namespace tiltyard::testing {

/// It has no files, so a transaction that needs one that no commit here made is refused.
class CoreTable {
 public:
  const core::StatePtr& head() const { return resolver_.published_head().state; }

  /// What the writer does. `read` is the version that the transaction read.
  absl::StatusOr<core::PreparedCommitPtr> stage(Transaction transaction,
                                                const core::StatePtr& read) {
    const std::span alone(&transaction, 1);
    auto member = core::PreparedCommit::of(++last_id_, alone, core::pack_and_digest(alone));
    ASSIGN_OR_RETURN(core::Change change, core::begin_change(transaction, read));
    const core::Deletions deletions = deletions_of(core::DiffNeeds::of(change).deletions);
    RETURN_IF_ERROR(core::finish_change(change, transaction.intent(),
                                        {.deletions = deletions, .restored = read}));
    member.steps = {std::make_shared<const core::Change>(std::move(change))};
    return std::make_shared<const core::PreparedCommit>(std::move(member));
  }

  /// What the resolver does. The members must fit one group.
  core::Group resolve(std::span<const core::PreparedCommitPtr> members) {
    for (const core::PreparedCommitPtr& member : members) resolver_.enqueue(member);
    return resolver_.close_group({.recent = recent_}, {.bytes = ~std::size_t{0}}).value();
  }

  /// What the builder does, for the group that was resolved last.
  absl::StatusOr<core::Candidate> build(const core::Group& group) {
    const core::BuildNeeds needs = core::BuildNeeds::of(group);
    core::BuildInputs inputs{.deletions = deletions_of(needs.deletions),
                             .seed = std::to_string(group.base.version()),
                             .encoding = {.max_inline_change_bytes = 1 << 20}};
    for (const std::string& path : needs.files) inputs.files[path] = absl::NotFoundError(path);
    auto built = builder_.build(group, inputs);
    if (auto* candidate = std::get_if<core::Candidate>(&built)) return std::move(*candidate);
    return std::get<std::vector<core::Rejection>>(built).front().reason;
  }

  void publish(const core::Candidate& candidate) {
    for (const auto& [key, offsets] : candidate.deletions.all()) deletions_.add(key, offsets);
    resolver_.built(candidate.head,
                    candidate.has_version() ? std::optional(candidate.record) : std::nullopt);
    resolver_.published();
  }

  /// Forgets the group that was resolved last.
  void discard() {
    resolver_.rewind(resolver_.published_head(), core::Freshness::kMayBeStale);
    resolver_.queue().clear();
  }

  /// All the steps, for a transaction that read the head.
  void commit(const Transaction& transaction) {
    const core::PreparedCommitPtr member = stage(transaction, head()).value();
    const core::Candidate candidate = build(resolve({&member, 1})).value();
    INVARIANT(candidate.has_version());
    publish(candidate);
  }

 private:
  core::Deletions deletions_of(const std::vector<pb::DataFragment>& fragments) const {
    core::Deletions found;
    for (const pb::DataFragment& fragment : fragments) {
      const auto key = core::Deletions::key_of(fragment);
      const auto known = deletions_.all().find(key);
      found.add(key, known != deletions_.all().end() ? known->second
                                                     : absl::NotFoundError("no deletion file"));
    }
    return found;
  }

  core::SubmissionId last_id_ = 0;
  core::Resolver resolver_;
  core::Builder builder_;
  core::RecentLog recent_;
  core::Deletions deletions_;
};

}  // namespace tiltyard::testing
