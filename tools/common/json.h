// JSON, as the commands write and read it.
#pragma once

#include <algorithm>
#include <concepts>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tiltyard::tools {

/// An encoded value: one line of ASCII, valid whatever bytes went in.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  /// Null.
  Json() = default;
  // NOLINTBEGIN(google-explicit-constructor): so that members read as they do in JSON.
  /// Bytes that are not UTF-8 become U+FFFD.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool truth) : text_(truth ? "true" : "false") {}
  /// Rounded to thousandths.
  Json(double number);
  Json(std::integral auto number) : text_(std::to_string(number)) {}
  template <class Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}
  // NOLINTEND(google-explicit-constructor)

  static Json object(const Members& members);
  /// Makes an object from a map whose keys are strings.
  static Json object_of(const std::ranges::range auto& map) {
    return object(Members(map.begin(), map.end()));
  }
  static Json array(const std::vector<Json>& items);
  static Json array_of(const std::ranges::range auto& items) {
    return array(std::vector<Json>(items.begin(), items.end()));
  }

  static Json array_of(const std::ranges::range auto& items, const auto& encode) {
    std::vector<Json> encoded(std::ranges::size(items));
    std::ranges::transform(items, encoded.begin(), encode);
    return array(encoded);
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

/// Nothing for any other text.
std::optional<std::map<std::string, std::string>> parse_object_of_strings(std::string_view text);

}  // namespace tiltyard::tools
