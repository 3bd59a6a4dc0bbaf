// Builds a group into the next version.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/manifest/candidate.h"
#include "core/manifest/live_files.h"
#include "core/manifest/version_encoding.h"

namespace tiltyard::core {

/// What must be read before a group is built.
struct BuildNeeds {
  static BuildNeeds of(const Group& group);

  /// Fragments of the base, for their deletion files.
  std::vector<pb::DataFragment> deletions;
  std::vector<std::string> files;
};

struct BuildInputs {
  Deletions deletions;
  /// By path, what reading each file gave.
  std::map<std::string, absl::StatusOr<std::string>> files;
  /// A random text, from which the version's uuids and file names are derived.
  std::string seed;
  EncodingOptions encoding;
};

class Builder {
 public:
  /// The version, or the members without which the group has to be resolved again.
  std::variant<Candidate, std::vector<Rejection>> build(const Group& group,
                                                        const BuildInputs& inputs);

 private:
  LiveFiles live_files_;  // Of the base that was built on last.
};

}  // namespace tiltyard::core
