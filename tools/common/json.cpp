#include "tools/common/json.h"

#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

namespace tiltyard::tools {

Json::Json(std::string_view text)
    : text_(nlohmann::json(text).dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true,
                                      nlohmann::json::error_handler_t::replace)) {}

Json::Json(double number) : text_(nlohmann::json(std::round(number * 1000) / 1000).dump()) {}

Json Json::object(const Members& members) {
  const auto append = [](std::string* out, const auto& member) {
    absl::StrAppend(out, Json(member.first).text_, ":", member.second.text_);
  };
  Json json;
  json.text_ = absl::StrCat("{", absl::StrJoin(members, ",", append), "}");
  return json;
}

Json Json::array(const std::vector<Json>& items) {
  const auto append = [](std::string* out, const Json& item) { *out += item.text_; };
  Json json;
  json.text_ = absl::StrCat("[", absl::StrJoin(items, ",", append), "]");
  return json;
}

std::optional<std::map<std::string, std::string>> parse_object_of_strings(std::string_view text) {
  const auto object = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return std::nullopt;
  std::map<std::string, std::string> strings;
  for (const auto& member : object.items()) {
    if (!member.value().is_string()) return std::nullopt;
    strings[member.key()] = member.value().get<std::string>();
  }
  return strings;
}

}  // namespace tiltyard::tools
