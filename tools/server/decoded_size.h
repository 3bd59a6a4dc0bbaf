// How much memory a request will take, worked out from its bytes before any is spent.
#pragma once

#include <cstddef>
#include <string_view>

#include <google/protobuf/descriptor.h>

namespace tiltyard::server {

/// An estimate, on the high side, of the memory that a message of `type` takes from being parsed to
/// its outcome. That includes the pipeline's copies, and the `bytes` fields that it parses in turn.
/// It allocates nothing for the message, is safe on any input, and stops once it is past `limit`.
std::size_t decoded_size(std::string_view bytes, const google::protobuf::Descriptor& type,
                         std::size_t limit);

}  // namespace tiltyard::server
