// `tiltyard repair`
#include "tiltyard/repair.h"

#include "core/base/status.h"
#include "core/log/damage.h"
#include "tools/cli/commands.h"
#include "tools/common/terminal.h"

namespace tiltyard::tools {
namespace {

using Resubmission = Repair::Loss::Resubmission;

const char* resubmission_name(Resubmission resubmission) {
  if (resubmission == Resubmission::kDuplicate) return "duplicate";
  if (resubmission == Resubmission::kUndone) return "undone";
  return resubmission == Resubmission::kUnknown ? "unknown" : "may_commit_again";
}

std::string consequence_of(const Repair::Loss& loss) {
  if (loss.resubmission == Resubmission::kDuplicate)
    return "Only the feed loses its entry: its uuid or key still gets the first receipt";
  if (loss.resubmission == Resubmission::kUnknown)
    return "Their uuids and keys are `unknown` from then on, and never commit again";
  if (loss.resubmission == Resubmission::kUndone)
    return "The table does not have these commits, so their uuids and keys can commit again";
  return absl::StrFormat(
      "Their uuids and keys are `unknown` from then on, but not all could be recovered: one that "
      "is staged again on version %d or later MAY COMMIT A SECOND TIME",
      loss.last_version);
}

void print_repair_as_json(const Repair& found, bool applied) {
  const auto damage = [](const Repair::Damage& file) {
    return Json::object({{"path", file.path}, {"fault", file.fault}});
  };
  const auto loss = [](const Repair::Loss& lost) {
    return Json::object({{"first_offset", lost.first_offset},
                         {"end_offset", lost.end_offset},
                         {"first_version", lost.first_version},
                         {"last_version", lost.last_version},
                         {"resubmission", resubmission_name(lost.resubmission)}});
  };
  print_json(
      Json::object({{"applied", applied},
                    {"damage", Json::array_of(found.damage, damage)},
                    {"forgotten", Json::array_of(found.forgotten, loss)},
                    {"new_version", found.new_version == 0 ? Json() : Json(found.new_version)}}));
}

void print_repair(const Repair& found, bool applied) {
  if (found.damage.empty()) {
    print("tiltyard's own files are sound: there is nothing to repair");
    return;
  }
  const char* const is = applied ? "is" : "would be";
  for (const auto& [path, fault] : found.damage) print("damaged: %s: %s", path, fault);
  for (const Repair::Loss& loss : found.forgotten) {
    print("%s: offsets %d to %d, in versions %d to %d. %s", applied ? "forgotten" : "would forget",
          loss.first_offset, loss.end_offset - 1, loss.first_version, loss.last_version,
          consequence_of(loss));
  }
  if (found.forgotten.empty()) print("no commit %s forgotten", is);
  if (found.new_version != 0)
    print("version %d %s added, which only says where the log ends", found.new_version, is);
  if (applied) {
    print("repaired, with no row changed: the damaged files are kept in %s/", core::kDamagedFolder);
  } else {
    print("nothing was changed: --apply repairs this, and keeps the damaged files in %s/",
          core::kDamagedFolder);
  }
}

}  // namespace

absl::StatusOr<Exit> run(const RepairCommand& command) {
  const auto call = command.apply ? repair : plan_repair;
  ASSIGN_OR_RETURN(const Repair found,
                   call(command.table.location, {.storage = command.table.storage}));
  const bool applied = command.apply && !found.damage.empty();
  if (command.json) {
    print_repair_as_json(found, applied);
  } else {
    print_repair(found, applied);
  }
  return applied || found.damage.empty() ? Exit::kSuccess : Exit::kRefused;
}

}  // namespace tiltyard::tools
