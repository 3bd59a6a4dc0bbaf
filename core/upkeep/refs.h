// Lance's tags and branches, as far as they keep versions of the main branch.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include <absl/status/statusor.h>

namespace tiltyard::core {

inline constexpr const char* kTagsFolder = "_refs/tags";
inline constexpr const char* kBranchesFolder = "_refs/branches";

/// The contents of one folder's `.json` files, by name.
using RefFiles = std::map<std::string, std::string>;

/// The versions that are tagged, or that a branch starts from. Safe on any input. It fails if a
/// file cannot be understood, or a branch's parent is gone, since any version might then be needed.
absl::StatusOr<std::set<std::uint64_t>> referenced_versions(const RefFiles& tags,
                                                            const RefFiles& branches);

}  // namespace tiltyard::core
