#include "simulations/model/receipt_auditor.h"

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/log/segment.h"
#include "simulations/kernel/violation.h"

namespace tiltyard::sim {
namespace {

constexpr const char* kChecker = "replaced_table";
constexpr std::size_t kSegmentHeaderSize = 10;

std::map<std::uint64_t, std::string> manifests_on(const Disk& disk) {
  std::map<std::uint64_t, std::string> manifests;
  for (const std::string& path : disk.paths_under("_versions/")) {
    if (const std::optional<std::uint64_t> number = version_of_manifest(path))
      manifests[*number] = path;
  }
  return manifests;
}

bool is_segment(const std::string& path) {
  return path.starts_with(core::kLogFolder) && path.ends_with(".log");
}

}  // namespace

std::string newest_manifest(const Disk& disk) {
  const auto manifests = manifests_on(disk);
  return manifests.empty() ? "" : manifests.rbegin()->second;
}

ReceiptAuditor::ReceiptAuditor(Disk& disk, Trace& trace) : disk_(disk), trace_(trace) {
  disk.on_create = [this](const auto& path, const auto& process) { created(path, process); };
}

ReceiptAuditor::~ReceiptAuditor() {
  disk_.on_create = [](const auto& /*path*/, const auto& /*process*/) {};
}

void ReceiptAuditor::replacement_ends(bool nothing_in_flight) {
  replaced_ = true;
  strict_ = nothing_in_flight;
  if (const std::string head = newest_manifest(disk_); strict_ && !head.empty())
    last_shared_version_ = *version_of_manifest(head);
}

void ReceiptAuditor::created(const std::string& path, const std::string& process) {
  if (strict_ && is_segment(path)) {
    std::string_view bytes = *disk_.find(path);
    for (bytes.remove_prefix(kSegmentHeaderSize); !bytes.empty();) {
      const LogFrame frame = take_frame(bytes);
      const std::uint64_t version = frame.records.at(0).version();
      require(version <= last_shared_version_ || new_frames_.contains(frame.bytes), kChecker,
              "%s archives v%d of the old table in the new one", process, version);
    }
  }
  const std::optional<std::uint64_t> number = version_of_manifest(path);
  if (!number) return;
  trace_.note({process, "versions"}, "creates v%d", *number);
  const LogFrame frame = decode_manifest(*disk_.find(path)).frame.value();
  if (strict_) {
    new_frames_.insert(frame.bytes);
    require(*number == 1 || manifests_on(disk_).contains(*number - 1), kChecker,
            "%s builds v%d on a head that has gone", process, *number);
    scan_or_fail(path, process + " builds on a head that has gone");
  }
  if (replacing_) return;
  for (const pb::LogRecord& record : frame.records)
    submissions_[record.uuid()].landed_in_old_table = true;
}

void ReceiptAuditor::submitted(const Job& job) {
  submissions_[job.uuid()] = {.follows_replacement = replaced_};
}

void ReceiptAuditor::answered(const Job& job, const Outcome& outcome) {
  const Submission& submission = submissions_.at(job.uuid());
  if (outcome.status == Outcome::Status::kUnknown) {
    trace_.probe("replaced.unknown_for_good", !outcome.retryable);
    return;
  }
  if (!outcome.committed()) {
    trace_.probe("replaced.unreadable_head",
                 outcome.message.find("is missing, so") != std::string::npos);
    require(!submission.landed_in_old_table, "refused", "%s landed, and yet is %s: %s", job.name,
            to_string(outcome.status), outcome.message);
    return;
  }
  // A segment that was on its way may have put the old table's receipts into the new one's log.
  if (!submission.follows_replacement || (outcome.duplicate && !strict_)) return;
  trace_.probe("replaced.duplicate", outcome.duplicate);
  const auto manifests = manifests_on(disk_);
  const std::string why = absl::StrFormat("%s is told v%d", job.name, outcome.version);
  require(manifests.contains(outcome.version), kChecker, "%s, which is not there", why);
  const Scan version = scan_or_fail(manifests.at(outcome.version), why);
  for (const Cells& row : job.steps.front().inserted) {
    require(version.contents.rows.contains(row[kKeyField]), kChecker, "%s, which lacks its row",
            why);
  }
}

Scan ReceiptAuditor::scan_or_fail(const std::string& path, const std::string& why) const {
  try {
    return scan(disk_, path);
  } catch (const Violation& unreadable) {
    throw Violation(kChecker, why + ": " + unreadable.what());
  }
}

}  // namespace tiltyard::sim
