// Converts between the public `Operation` variant and the operation in a transaction's message.
#pragma once

#include "tiltyard/transaction.h"

namespace tiltyard::core {

Operation operation_of(const pb::Transaction& message);
/// A message with that operation and nothing else.
pb::Transaction message_of(Operation operation);

}  // namespace tiltyard::core
