#pragma once

#include <memory>

#include "actors/board.h"
#include "io/store/store.h"

namespace tiltyard::actors {

/// `store`, with its requests counted on `board`.
std::shared_ptr<io::Store> counted_store(std::shared_ptr<io::Store> store,
                                         std::shared_ptr<Board> board);

}  // namespace tiltyard::actors
