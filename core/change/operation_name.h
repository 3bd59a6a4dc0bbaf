#pragma once

#include <string_view>

#include "tiltyard/transaction.pb.h"

namespace tiltyard::core {

using Kind = pb::Transaction::OperationCase;

/// Lance's name for an operation, such as "Append". "Unknown" for one newer than this library.
std::string_view operation_name(Kind kind);

}  // namespace tiltyard::core
