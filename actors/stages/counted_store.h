#pragma once

#include <memory>

#include "actors/stages/board.h"
#include "io/store.h"

namespace tiltyard::actors {

/// `store`, with its requests counted on `board`.
std::shared_ptr<io::Store> counted_store(std::shared_ptr<io::Store> store,
                                         std::shared_ptr<Board> board);

}  // namespace tiltyard::actors
