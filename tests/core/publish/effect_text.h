// How the publisher's scripts write its effects and states.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/publish/publisher.h"

namespace tiltyard::core {

/// Such as "4ms". Scripts start at time zero, so this serves for times too.
std::string duration_text(Duration duration);
std::string_view state_text(Publisher::State state);
/// `names` has the name of each submission, by id. Empty for an effect that scripts leave out.
std::string effect_text(const Effect& effect, const std::vector<std::string>& names);

}  // namespace tiltyard::core
