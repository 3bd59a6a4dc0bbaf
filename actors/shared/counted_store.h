#pragma once

#include <memory>

#include "actors/shared/metrics.h"
#include "io/store/store.h"

namespace tiltyard::actors {

/// `store`, with its requests counted in `metrics`.
std::shared_ptr<io::Store> counted_store(std::shared_ptr<io::Store> store,
                                         std::shared_ptr<Metrics> metrics);

}  // namespace tiltyard::actors
