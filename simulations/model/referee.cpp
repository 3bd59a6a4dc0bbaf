#include "simulations/model/referee.h"

#include <algorithm>
#include <utility>

#include "simulations/kernel/violation.h"
#include "simulations/model/rules.h"
#include "simulations/model/version_checks.h"

namespace tiltyard::sim {
namespace {

/// Whether the version that the job read, or a later one, has the property.
template <class Property>
bool any_since_read(const Job& job, const History& history, const Property& has_it) {
  return std::ranges::any_of(history.versions, [&](const VersionPtr& version) {
    return version->number() >= job.read->number() && has_it(*version);
  });
}

/// Whether a Project would leave a fragment of `version` with no column.
bool empties_a_fragment(const Step& project, const TableVersion& version) {
  return std::ranges::any_of(version.file.manifest.fragments(), [&](const Fragment& fragment) {
    return std::ranges::none_of(*project.columns,
                                [&](const auto& column) { return stores(fragment, column.first); });
  });
}

/// Whether a change of columns would leave a file that holds the struct and none of its members.
bool empties_a_struct(const Step& step, const TableVersion& version) {
  const auto is_member = [&](int field) {
    return step.columns->contains(field) && is_nested(*step.columns->find(field));
  };
  const auto is_emptied = [&](const pb::DataFile& file) {
    return std::ranges::count(file.fields(), kStructField) > 0 &&
           std::ranges::none_of(file.fields(), is_member);
  };
  return std::ranges::any_of(*step.columns, is_nested) &&
         std::ranges::any_of(version.file.manifest.fragments(), [&](const Fragment& fragment) {
           return std::ranges::any_of(fragment.files(), is_emptied);
         });
}

/// Whether a sound job cannot be applied to `version`.
bool is_invalid_on(const Job& job, const TableVersion& version) {
  return std::ranges::any_of(job.steps, [&](const Step& step) {
    return (step.row_write && !fits(*step.row_write, version.contents.columns)) ||
           (step.kind == Kind::kProject && empties_a_fragment(step, version)) ||
           ((step.kind == Kind::kProject || step.kind == Kind::kMerge) &&
            empties_a_struct(step, version)) ||
           is_barred_by_tagged_history(step, version);
  });
}

}  // namespace

Referee::Referee(Loop& loop, Disk& disk, std::function<void(const TableVersion&)> own_check,
                 const UpkeepConfig& upkeep)
    : loop_(loop),
      disk_(disk),
      own_check_(std::move(own_check)),
      upkeep_(loop, disk, history_, upkeep) {
  history_.has_log_horizon = upkeep.keep_log_for.has_value();
  disk.on_create = [this](const auto& path, const auto& process) { created(path, process); };
  for (const auto kind : kKindNames) loop.trace().declare_probe("committed." + std::string(kind));
  for (const char* probe :
       {"index_followed_row", "tagged_history.followed", "nested.written_in_place",
        "nested.row_write", "key_filter.bloom", "key_filter.exact", "key_filter.stock"})
    loop.trace().declare_probe(probe);
}

std::vector<Attempt*> Referee::submitted(const std::vector<JobPtr>& jobs,
                                         const std::string& process) {
  const std::uint64_t batch = attempts_.size();
  std::vector<Attempt*> attempts;
  for (const JobPtr& job : jobs) {
    Attempt& attempt = attempts_.emplace_back(Attempt{job, process, batch, attempts_.size()});
    attempt.power_cuts = disk_.power_cuts();
    Record& record = records_[job->uuid()];
    if (!record.job) record.job = job;
    record.attempts.push_back(&attempt);
    attempts.push_back(&attempt);
    loop_.trace().probe("submissions");
    loop_.trace().note({process, "clients"}, "is given %s: %s read at v%d", job->name,
                       name_of(job->steps.front().kind), job->read->number());
  }
  return attempts;
}

void Referee::created(const std::string& path, const std::string& process) {
  const std::optional<std::uint64_t> number = version_of_manifest(path);
  if (!number) return;
  const Lane lane{process, "versions"};
  if (loop_.trace().probe("stray", *number <= history_.head().number())) {
    require(history_.lost.contains(*number), "readable", "v%d has been removed", *number);
    loop_.trace().note(lane, "creates a stray v%d", *number);
    return;
  }
  loop_.trace().note(lane, "creates v%d", *number);
  require(*number == history_.versions.size(), "readable", "v%d skips a version", *number);
  Scan found = scan(disk_, path);
  require(found.file.frame.has_value(), "offsets", "v%d has no frame", *number);
  const LogFrame& frame = *found.file.frame;

  std::vector<JobPtr> members;
  const JobPtr of_upkeep = job_of_upkeep(disk_, found, history_);
  for (const pb::LogRecord& record : frame.records) {
    members.push_back(
        of_upkeep ? of_upkeep
                  : enter_member(record.uuid(), frame.first_offset + members.size(), process));
    loop_.trace().note(lane, "v%d holds %s", *number, members.back()->name);
  }
  if (!of_upkeep) check_order(frame);
  if (members.front()->take_over) {
    if (may_be_fenced(process)) fenced_below_[process] = attempts_.size();
    const bool held_one = tenures_.contains(process);
    tenures_[process] = {.epoch = frame.epoch, .succeeds_its_own = held_one};
  }
  require(!fenced(process) || members.front()->take_over || !tenures_.at(process).acknowledged,
          "fencing", "%s made v%d, although its epoch was over", process, *number);
  add_version(std::move(found), path, members);
  history_.publishers.insert(process);
  upkeep_.check_holds(history_.head(), process);
}

void Referee::add_version(Scan found, const std::string& path, const std::vector<JobPtr>& members) {
  check_next_version(disk_, std::move(found), path, members, history_, loop_.trace());
  if (own_check_) own_check_(history_.head());
}

JobPtr Referee::enter_member(const std::string& uuid, std::uint64_t offset,
                             const std::string& process) {
  const std::uint64_t number = history_.versions.size();
  require(records_.contains(uuid), "refused", "v%d holds %s, which nobody submitted", number, uuid);
  Record& record = records_.at(uuid);
  require(record.version == 0, "exactly_once", "v%d holds %s, as does v%d", number,
          record.job->name, record.version);
  record.version = number;
  record.offset = offset;
  record.attempts_before = attempts_.size();
  record.carriers.clear();
  for (const Attempt* attempt : record.attempts) {
    if (attempt->process == process && !attempt->refused) record.carriers.push_back(attempt);
  }
  require(!record.carriers.empty(), "refused", "v%d holds %s, which was refused", number,
          record.job->name);
  loop_.trace().probe("committed.atomic", record.job->steps.size() > 1);
  loop_.trace().probe("committed.staging_area", record.job->staged_changes.size() > 1);
  loop_.trace().probe("committed.take_over", record.job->take_over);
  return record.job;
}

void Referee::check_order(const LogFrame& frame) {
  for (const pb::LogRecord& member : frame.records) {
    const Record& record = records_.at(member.uuid());
    if (record.attempts.size() > 1) continue;
    const Attempt& attempt = *record.attempts.front();
    const std::uint64_t last = std::exchange(last_positions_[attempt.batch], attempt.position);
    require(last <= attempt.position, "order", "v%d holds %s, which was queued before %s",
            record.version, attempt.job->name, attempts_[last].job->name);
  }
}

bool Referee::fenced(const std::string& process) const {
  const auto tenure = tenures_.find(process);
  return tenure != tenures_.end() && tenure->second.epoch < history_.head().epoch;
}

bool Referee::may_be_fenced(const std::string& process) const {
  const auto tenure = tenures_.find(process);
  return fenced(process) || (tenure != tenures_.end() && tenure->second.succeeds_its_own &&
                             !tenure->second.acknowledged);
}

void Referee::stock_committed(const JobPtr& job, const std::string& path) {
  loop_.trace().note({"stock", "versions"}, "creates v%d from %s: %s read at v%d",
                     history_.versions.size(), job->name, name_of(job->steps.front().kind),
                     job->read->number());
  add_version(scan(disk_, path), path, {job});
}

void Referee::answered(Attempt& attempt, const Outcome& outcome, bool troubled) {
  using enum Outcome::Status;
  const Job& job = *attempt.job;
  Trace& trace = loop_.trace();
  trace.note({attempt.process, "clients"}, "answers %s: %s v%d %s", job.name,
             to_string(outcome.status), outcome.version, outcome.message);
  require(attempt.answers == 1, "one_outcome", "%s is answered twice", job.name);
  Record& record = records_.at(job.uuid());
  if (outcome.committed()) {
    check_receipt(attempt, outcome, record);
    return;
  }
  if (outcome.status != kUnknown) {
    attempt.refused = true;
    check_not_applied(attempt, outcome, record);
  }

  if (trace.probe("outcome.conflict", outcome.status == kConflict)) {
    // Simulated actors empty their mailboxes after a power cut, which may have taken the winner.
    const bool winner_is_gone =
        attempt.power_cuts != disk_.power_cuts() && outcome.conflict.version > last_survivor_;
    require(winner_is_gone || conflict_is_justified(job, outcome), "needless_conflict",
            "%s, read at v%d: %s", job.name, job.read->number(), outcome.message);
    return;
  }
  bool justified = troubled;
  if (trace.probe("outcome.invalid", outcome.status == kInvalid)) {
    // The version that made it invalid may have gone with the power.
    const bool cause_is_gone = attempt.power_cuts != disk_.power_cuts() &&
                               std::ranges::any_of(undone_, [&](const VersionPtr& gone) {
                                 return is_invalid_on(job, *gone);
                               });
    const VersionPtr& restored = job.steps.front().restored;
    const bool may_have_expired =
        loop_.trace().probe("upkeep.refused_a_restore",
                            restored && !history_.tagged.contains(restored->number()) &&
                                outcome.message.find("cannot be restored") != std::string::npos);
    justified = job.flawed || lost_its_files(job) || may_have_expired || cause_is_gone ||
                any_since_read(job, history_, std::bind_front(is_invalid_on, std::cref(job)));
  } else if (trace.probe("outcome.failed", outcome.status == kFailed)) {
    justified |=
        trace.probe("outcome.fenced", may_be_fenced(attempt.process) ||
                                          attempt.position < fenced_below_[attempt.process]);
  } else if (trace.probe("outcome.unknown", outcome.retryable)) {
    justified |= !history_.lost.empty();
  } else {
    justified = !history_.lost.empty() || history_.has_log_horizon;
  }
  trace.probe("outcome.unknown_for_good", outcome.status == kUnknown && !outcome.retryable);
  require(justified, "needless_refusal", "%s, read at v%d, is %s: %s", job.name, job.read->number(),
          to_string(outcome.status), outcome.message);
}

void Referee::check_receipt(const Attempt& attempt, const Outcome& outcome, Record& record) {
  const Job& job = *attempt.job;
  const bool second_run = loop_.trace().probe("outcome.second_run", job.first_run != nullptr);
  require(record.job == (second_run ? job.first_run : attempt.job) &&
              record.version == outcome.version && record.version != 0 &&
              record.offset == outcome.offset,
          "receipt", "%s is told v%d at offset %d, and is in v%d at offset %d", job.name,
          outcome.version, outcome.offset, record.version, record.offset);
  const auto is_durable = [&](const VersionPtr& version) { return disk_.durable(version->path); };
  require(std::any_of(history_.versions.begin() + static_cast<std::ptrdiff_t>(record.version),
                      history_.versions.end(), is_durable),
          "durable", "%s is acknowledged before v%d is synced", job.name, record.version);
  const RowCounts told = {outcome.inserted, outcome.updated, outcome.deleted};
  require(told == history_.versions[record.version]->counts_of(*record.job), "receipt",
          "%s is told other counts of rows than v%d has", job.name, record.version);
  record.acknowledged = true;
  if (loop_.trace().probe("outcome.duplicate", outcome.duplicate)) {
    require(record.attempts.size() > 1, "receipt", "%s is no duplicate", job.name);
    return;
  }
  if (job.take_over) tenures_.at(attempt.process).acknowledged = true;
  if (job.steps.front().kind == Kind::kReserve) {
    const std::uint64_t end = std::uint64_t{outcome.reserved.first} + outcome.reserved.count;
    require(outcome.reserved.first >= history_.versions[record.version - 1]->next_fragment_id &&
                end <= history_.versions[record.version]->next_fragment_id,
            "fresh_ids", "%s is given ids that v%d did not take", job.name, record.version);
  }
}

void Referee::check_not_applied(const Attempt& attempt, const Outcome& outcome,
                                const Record& record) const {
  if (record.version == 0 || record.job != attempt.job) return;
  // The one stated exception: of two submissions at once, one may find the read version cleaned up
  // while the other's coordinator still has it in memory.
  const bool too_old = outcome.status == Outcome::Status::kConflict && outcome.retryable &&
                       outcome.conflict.version == 0 &&
                       history_.lost_any_from(attempt.job->read->number());
  const auto here = [&](const Attempt* carrier) { return carrier->process == attempt.process; };
  if (too_old && attempt.position < record.attempts_before &&
      std::ranges::none_of(record.carriers, here))
    return;
  // `failed` says only that this submission was not applied, and another may have been. A conflict
  // or `invalid` says that the transaction is not in the table.
  require(outcome.status == Outcome::Status::kFailed &&
              !std::ranges::all_of(record.carriers, &Attempt::refused),
          "refused", "%s is in v%d, and yet is %s: %s", attempt.job->name, record.version,
          to_string(outcome.status), outcome.message);
}

bool Referee::conflict_is_justified(const Job& job, const Outcome& outcome) const {
  if (!history_.holds(job.read)) return true;
  if (job.only_writes_rows()) return false;
  if (job.read->number() == 0) return outcome.retryable && history_.head().number() > 0;
  if (outcome.conflict.expected_version) {
    return job.options.expect_version == outcome.conflict.expected_version &&
           *job.options.expect_version != history_.head().number();
  }
  if (outcome.retryable && history_.lost_any_from(job.read->number())) return true;

  const auto lacks_changes = [this](const TableVersion& version) {
    return !version.foreign() &&
           std::ranges::any_of(version.file.frame->records, [this](const pb::LogRecord& record) {
             return record.has_applied_file() && disk_.find(record.applied_file()) == nullptr;
           });
  };
  if (outcome.retryable && history_.has_log_horizon && any_since_read(job, history_, lacks_changes))
    return true;
  const Allowed given = outcome.retryable ? Allowed::kRetryable : Allowed::kFinal;
  bool justified = false;
  for (const Step& step : job.steps) {
    if (step.row_write) continue;
    history_.for_each_missed(job, step, [&](const Encounter& encounter) {
      const std::uint64_t winner = outcome.conflict.version;
      if (winner != 0 && winner != encounter.version.number()) return;
      const Allowed allowed = allowed_conflict(encounter);
      justified |= allowed == given || allowed == Allowed::kEither;
    });
  }
  return justified;
}

bool Referee::acknowledged(const Job& job) const {
  const auto record = records_.find(job.uuid());
  return record != records_.end() && record->second.acknowledged;
}

bool Referee::lost_its_files(const Job& job) const {
  return std::ranges::any_of(job.paths,
                             [&](const auto& path) { return lost_files_.contains(path); });
}

void Referee::rolled_back(std::uint64_t survivor, const std::vector<std::string>& harmed_files) {
  last_survivor_ = survivor;
  lost_files_.insert(harmed_files.begin(), harmed_files.end());
  for (auto& [uuid, record] : records_) {
    if (record.version <= survivor) continue;
    require(!record.acknowledged, "durable", "%s is lost with v%d", record.job->name,
            record.version);
    record.version = 0;
  }
  undone_.insert(undone_.end(),
                 history_.versions.begin() + static_cast<std::ptrdiff_t>(survivor + 1),
                 history_.versions.end());
  history_.versions.resize(survivor + 1);
  history_.expired.erase(history_.expired.upper_bound(survivor), history_.expired.end());
  history_.lost.erase(history_.lost.upper_bound(survivor), history_.lost.end());
  if (survivor > 0) scan(disk_, history_.head().path);
}

std::string Referee::unanswered() const {
  std::string names;
  for (const Attempt& attempt : attempts_) {
    if (attempt.answers > 0 || names.size() > 60) continue;
    absl::StrAppendFormat(&names, "%s in %s; ", attempt.job->name, attempt.process);
  }
  return names.empty() ? "none" : names;
}

void Referee::check_all_answered() const {
  for (const Attempt& attempt : attempts_) {
    require(attempt.answers == 1, "one_outcome", "%s got %d outcomes from %s", attempt.job->name,
            attempt.answers, attempt.process);
  }
}

}  // namespace tiltyard::sim
