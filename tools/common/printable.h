// Makes untrusted text safe to put in a terminal, a log or a protobuf string.
#pragma once

#include <string>
#include <string_view>

namespace tiltyard::tools {

/// `text` with `\xNN` in place of each byte that is not UTF-8, or that could steer a terminal.
std::string printable(std::string_view text);

}  // namespace tiltyard::tools
