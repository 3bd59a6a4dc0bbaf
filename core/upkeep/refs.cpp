#include "core/upkeep/refs.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "core/base/status.h"

namespace tiltyard::core {
namespace {

struct Ref {
  /// Empty for the main branch.
  std::string branch;
  std::uint64_t version = 0;
};

absl::StatusOr<Ref> parse_ref(const std::string& path, const std::string& text,
                              const char* branch_key, const char* version_key) {
  nlohmann::json ref = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!ref.is_object() || !ref[version_key].is_number_unsigned() ||
      !(ref[branch_key].is_null() || ref[branch_key].is_string()))
    return corrupt("%s does not say which version it keeps", path);
  const std::string branch = ref[branch_key].is_null() ? "" : ref[branch_key].get<std::string>();
  return Ref{branch == "main" ? "" : branch, ref[version_key].get<std::uint64_t>()};
}

}  // namespace

absl::StatusOr<std::set<std::uint64_t>> referenced_versions(const RefFiles& tags,
                                                            const RefFiles& branches) {
  std::set<std::uint64_t> versions;
  for (const auto& [name, text] : tags) {
    ASSIGN_OR_RETURN(const Ref tag,
                     parse_ref(kTagsFolder + ('/' + name), text, "branch", "version"));
    if (tag.branch.empty()) versions.insert(tag.version);
  }
  for (const auto& [name, text] : branches) {
    const std::string path = kBranchesFolder + ('/' + name);
    ASSIGN_OR_RETURN(const Ref parent, parse_ref(path, text, "parentBranch", "parentVersion"));
    if (parent.branch.empty()) {
      versions.insert(parent.version);
    } else if (!branches.contains(absl::StrReplaceAll(parent.branch, {{"/", "%2F"}}) + ".json")) {
      return incompatible("the parent of %s is gone, so it is not known which files it needs",
                          path);
    }
  }
  return versions;
}

}  // namespace tiltyard::core
