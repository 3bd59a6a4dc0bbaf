#include "simulations/model/upkeep_referee.h"

#include <algorithm>
#include <utility>

#include "simulations/kernel/violation.h"
#include "simulations/model/rules.h"
#include "simulations/stock/index.h"

namespace tiltyard::sim {
namespace {

constexpr const char* kUpkeepName = "tiltyard.upkeep";
/// Expiry stores its times in milliseconds.
constexpr Duration kRounding = std::chrono::milliseconds(2);

Duration time_of(const TableVersion& version) {
  const pb::Timestamp& stamp = version.file.manifest.timestamp();
  return std::chrono::seconds(stamp.seconds()) + Duration(stamp.nanos());
}

bool is_lance_file(const std::string& path) {
  return !path.starts_with("_versions/") && !path.starts_with("_tiltyard/") &&
         !path.starts_with("_refs/") && !path.starts_with("_views/");
}

bool is_staged_by_a_client(const std::string& path) {
  return path.starts_with("_indices/") ||
         (path.starts_with("data/") && !path.ends_with("-rows.lance") &&
          !path.ends_with("-merged.lance"));
}

}  // namespace

std::map<std::string, std::string> UpkeepConfig::entries() const {
  const auto text = [](Duration span) {
    return std::to_string(span / std::chrono::milliseconds(1)) + "ms";
  };
  return {{kUpkeepName, "on"},
          {"tiltyard.keep_all_for", text(keep_all_for)},
          {"tiltyard.keep_files_for", text(keep_files_for)},
          {"tiltyard.keep_history_for", text(keep_history_for)},
          {"tiltyard.keep_log_for", keep_log_for ? text(*keep_log_for) : "forever"}};
}

bool has_upkeep_on(const TableVersion& version) {
  return version.contents.properties.contains(kUpkeepName);
}

JobPtr job_of_upkeep(const Disk& disk, const Scan& version, const History& history) {
  const pb::Transaction& recorded = version.file.transaction;
  if (!recorded.transaction_properties().contains(kUpkeepName)) return nullptr;
  const bool merges = recorded.has_rewrite();
  Job job{.name = merges ? "a merge" : "a barrier",
          .read = history.versions.at(recorded.read_version())};
  Step& step = job.steps.emplace_back(
      Step{merges ? Kind::kRewrite : Kind::kConfig, Transaction(0, pb::Rewrite()), job.read});
  step.proved = true;
  for (const pb::RewriteGroup& group : recorded.rewrite().groups()) {
    for (const pb::DataFragment& fragment : group.old_fragments()) {
      step.fragments.insert(fragment.id());
      for (const pb::DataFile& file : fragment.files()) {
        require(has_upkeep_on(*job.read) || file.path().ends_with("-rows.lance"), "kept",
                "v%d merges %s, although upkeep is not on", version.number(), file.path());
      }
    }
  }
  for (const Segment& segment : load_segments(disk, history.head())) {
    require(!overlap(step.fragments, segment.coverage), "indices",
            "v%d merges fragments that index %s covers", version.number(),
            segment.metadata->name());
  }
  return std::make_shared<const Job>(std::move(job));
}

UpkeepReferee::UpkeepReferee(Loop& loop, Disk& disk, History& history, UpkeepConfig config)
    : loop_(loop), disk_(disk), history_(history), config_(config) {
  disk.on_remove = [this](const auto& path, const auto& process) { removed(path, process); };
  for (const char* probe :
       {"upkeep.thinned", "upkeep.spared_a_lease", "upkeep.removed_a_file", "upkeep.swept_a_view"})
    loop.trace().declare_probe(probe);
}

void UpkeepReferee::stop_watching() {
  disk_.on_remove = [](const auto& /*path*/, const auto& /*process*/) {};
}

void UpkeepReferee::check_holds(const TableVersion& version, const std::string& process) const {
  const Applied& made_by = version.applied.front();
  if (made_by.job->name != "a merge" || history_.clock_has_jumped) return;
  for (const auto& [id, lease] : leases_) {
    require(lease.holder != process || lease.ends <= loop_.wall() ||
                !overlap(made_by.step->fragments, lease.version->layout),
            "leased", "v%d merges fragments that a lease on v%d holds", version.number(),
            lease.version->number());
  }
}

std::vector<VersionPtr> UpkeepReferee::versions_naming(const std::string& path) {
  if (!history_.holds(indexed_)) {
    named_by_.clear();
    indexed_ = history_.versions.front();
  }
  while (indexed_ != history_.versions.back()) {
    indexed_ = history_.versions[indexed_->number() + 1];
    for (const std::string& named : indexed_->paths) named_by_[named].push_back(indexed_);
    named_by_["_transactions/" + indexed_->file.manifest.transaction_file()].push_back(indexed_);
  }
  const auto found = named_by_.find(path);
  return found == named_by_.end() ? std::vector<VersionPtr>() : found->second;
}

void UpkeepReferee::removed(const std::string& path, const std::string& process) {
  if (loop_.trace().probe("upkeep.swept_a_view", path.starts_with("_views/"))) {
    for (const auto& [id, lease] : leases_) {
      require(!path.starts_with("_views/" + id + ".") || !lease.keeps_a_view ||
                  lease.ends <= loop_.wall() || history_.clock_has_jumped,
              "leased", "%s removes %s, whose lease is in force", process, path);
    }
  }
  if (const std::optional<std::uint64_t> number = version_of_manifest(path)) {
    if (!history_.lost.contains(*number)) version_removed(*number, process);
    return;
  }
  if (!is_lance_file(path)) return;
  const std::vector<VersionPtr> versions = versions_naming(path);
  require(!versions.empty() || !is_staged_by_a_client(path) || history_.clock_has_jumped, "kept",
          "%s removes %s, which is staged", process, path);
  loop_.trace().probe("upkeep.removed_a_file", !versions.empty());
  for (const VersionPtr& version : versions) {
    require(history_.lost.contains(version->number()), "kept", "%s removes %s, which v%d names",
            process, path, version->number());
  }
  // A file that was brought back may go with its first run of versions, just as the second has
  // gone.
  const auto is_past_grace = [this](const VersionPtr& version) {
    const auto expired = history_.expired.find(version->number());
    return expired == history_.expired.end() ||
           loop_.wall() + kRounding >= expired->second + config_.keep_files_for;
  };
  require(
      versions.empty() || history_.clock_has_jumped || std::ranges::any_of(versions, is_past_grace),
      "kept", "%s removes %s while readers may still need it", process, path);
}

void UpkeepReferee::version_removed(std::uint64_t number, const std::string& process) {
  loop_.trace().note({process, "versions"}, "expires v%d", number);
  require(number < history_.head().number() && !history_.tagged.contains(number) &&
              std::ranges::any_of(
                  history_.versions, [](const VersionPtr& one) { return has_upkeep_on(*one); }),
          "kept", "%s removes v%d, which is the head, is tagged, or is of a table without upkeep",
          process, number);
  history_.lost.insert(number);
  history_.expired[number] = loop_.wall();
  if (history_.clock_has_jumped) return;

  const TableVersion& version = *history_.versions[number];
  const Duration age = loop_.wall() + kRounding - time_of(*history_.versions[number + 1]);
  require(
      age >= config_.keep_all_for && (age >= config_.keep_history_for || !version.is_essential()),
      "kept", "%s removes v%d too soon", process, number);
  loop_.trace().probe("upkeep.thinned", age < config_.keep_history_for);
  for (const auto& [id, lease] : leases_) {
    if (lease.ends <= loop_.wall() || !history_.holds(lease.version)) continue;
    require(lease.version->number() != number, "leased", "%s removes v%d, which is leased", process,
            number);
    loop_.trace().probe("upkeep.spared_a_lease", lease.version->number() < number);
  }
}

std::string UpkeepReferee::find_garbage(bool is_swept) {
  const auto is_kept = [this](std::uint64_t number) {
    return number == history_.head().number() || history_.tagged.contains(number);
  };
  // Where cleanup or a power cut took versions, nothing shows any more which files were theirs.
  const bool knows_all_files = history_.lost.size() == history_.expired.size() &&
                               disk_.power_cuts() == 0 && !history_.repaired_at;
  for (const std::string& path : disk_.paths_under("")) {
    const std::optional<std::uint64_t> number = version_of_manifest(path);
    if (number && !is_kept(*number) && (is_swept || !history_.lost.contains(*number))) return path;
    if (path.starts_with("_tiltyard/expiry/files/") ||
        (is_swept && (path.starts_with("_tiltyard/leases/") || path.starts_with("_views/"))))
      return path;
    // Neither Lance nor upkeep can tell what a file with such a name is.
    if (!is_lance_file(path) || path.find_first_of("#%") != std::string::npos ||
        std::ranges::count(path, '/') > (path[0] == 'd' ? 1 : 2))
      continue;
    const std::vector<VersionPtr> versions = versions_naming(path);
    if (std::ranges::none_of(versions, is_kept,
                             [](const VersionPtr& version) { return version->number(); }) &&
        (is_swept || (knows_all_files && !versions.empty())))
      return path;
  }
  return "";
}

}  // namespace tiltyard::sim
