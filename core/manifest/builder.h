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

  /// The fragments of the base whose deletion files are needed.
  std::vector<pb::DataFragment> deletions;
  std::vector<std::string> files;
};

struct BuildInputs {
  Deletions deletions;
  /// By path, the contents of each of `BuildNeeds::files`, or the error from reading it.
  std::map<std::string, absl::StatusOr<std::string>> files;
  /// A random text, from which the version's uuids and file names are derived.
  std::string seed;
  EncodingOptions encoding;
};

class Builder {
 public:
  /// Returns the built version. If any members cannot be applied it returns those instead, and the
  /// group must be resolved again without them.
  std::variant<Candidate, std::vector<Rejection>> build(const Group& group,
                                                        const BuildInputs& inputs);

 private:
  LiveFiles live_files_;  // The data files of the version that was last built on.
};

}  // namespace tiltyard::core
