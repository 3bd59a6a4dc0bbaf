#include "actors/log_writer/lookout.h"

#include <utility>

namespace tiltyard::actors {

void Lookout::built(const core::Candidate& candidate) {
  if (candidate.has_version()) attempts_.ignore(candidate.head.state->header.transaction_file());
}

void Lookout::putting(const core::Candidate& candidate) {
  if (courtesy_.is_crowding(context_.now())) {
    keep_running(listing_, [&] { return list_attempts(candidate.head.version()); });
  } else {
    attempts_.forget_last_page();
  }
}

void Lookout::rival_published(const core::HeadScan& found) {
  courtesy_.rival_published();
  for (const core::VersionPtr& version : found.versions)
    attempts_.ignore(version->state->header.transaction_file());
}

Task<Nothing> Lookout::list_attempts(std::uint64_t head_version) {
  const io::Listing listing{.folder = core::kTransactionsFolder,
                            .after = attempts_.after(),
                            .limit = context_.tuning().attempts_listed};
  auto entries = co_await context_.files.list(listing);
  if (!entries.ok()) co_return Nothing{};  // Only a rival's luck depends on it.
  core::RivalDetector::Page page;
  for (io::Entry& entry : *entries) page.emplace(std::move(entry.name), std::move(entry.tag));
  if (attempts_.shows_new_attempt(std::move(page), head_version))
    courtesy_.rival_tried(context_.now());
  co_return Nothing{};
}

}  // namespace tiltyard::actors
