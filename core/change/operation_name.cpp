#include "core/change/operation_name.h"

namespace tiltyard::core {

std::string_view operation_name(Kind kind) {
  switch (kind) {
    case Kind::kAppend:
      return "Append";
    case Kind::kDeletion:
      return "Delete";
    case Kind::kOverwrite:
      return "Overwrite";
    case Kind::kCreateIndex:
      return "CreateIndex";
    case Kind::kRewrite:
      return "Rewrite";
    case Kind::kMerge:
      return "Merge";
    case Kind::kRestore:
      return "Restore";
    case Kind::kReserveFragments:
      return "ReserveFragments";
    case Kind::kUpdate:
      return "Update";
    case Kind::kProject:
      return "Project";
    case Kind::kUpdateConfig:
      return "UpdateConfig";
    case Kind::kDataReplacement:
      return "DataReplacement";
    case Kind::kUpdateMemWalState:
      return "UpdateMemWalState";
    case Kind::kClone:
      return "Clone";
    case Kind::kUpdateBases:
      return "UpdateBases";
    case Kind::kDataOverlay:
      return "DataOverlay";
    case Kind::OPERATION_NOT_SET:
      break;
  }
  return "Unknown";
}

}  // namespace tiltyard::core
