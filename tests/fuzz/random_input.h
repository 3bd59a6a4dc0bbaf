// Seeded, well-formed values for the parsers' targets.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include <google/protobuf/message.h>

#include "core/format/bitmap.h"

namespace tiltyard::testing {

class RandomInput {
 public:
  explicit RandomInput(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t below(std::uint64_t end) { return engine_() % end; }
  /// Mostly tiny, so that ids often meet, and now and then of any width up to `bits`.
  std::uint64_t number(int bits = 64);
  std::string word();
  std::string bytes();
  /// With sparse, dense and unbroken stretches, since Roaring stores each in its own way.
  core::Bitmap bitmap();

  /// Any of its fields may be set.
  template <class Message>
  Message message() {
    Message made;
    fill(made, /*depth=*/0);
    return made;
  }

 private:
  void fill(google::protobuf::Message& message, int depth);
  void put(google::protobuf::Message& message, const google::protobuf::FieldDescriptor* field,
           int depth);

  std::mt19937_64 engine_;
};

}  // namespace tiltyard::testing
