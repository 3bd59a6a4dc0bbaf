// A lease is an empty file whose name says everything, so that one listing shows them all.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/time/time.h>

namespace tiltyard::core {

inline constexpr const char* kLeasesFolder = "_tiltyard/leases";
/// A client may run Lance on a private copy of a leased version, called a view, in this folder.
inline constexpr const char* kViewsFolder = "_views";

struct LeaseId {
  /// Nothing for any text that `text` does not give.
  static std::optional<LeaseId> parse(std::string_view text);

  /// "VERSION-HELD_BELOW-NONCE"
  std::string text() const;

  /// The folder of this lease's view.
  std::string view() const;
  /// The lease whose view has a file, given by its path from `kViewsFolder`. Nothing for any other.
  static std::optional<LeaseId> of_view_file(std::string_view path);
  friend bool operator==(const LeaseId&, const LeaseId&) = default;

  std::uint64_t version = 0;
  /// Fragments with a lower id are not merged.
  std::uint64_t held_below = 0;
  std::uint64_t nonce = 0;
};

/// A renewal adds another, and the lease lasts as long as any of them.
struct LeaseFile {
  /// Nothing for any other name in the folder.
  static std::optional<LeaseFile> parse(std::string_view name);

  std::string path() const;

  LeaseId id;
  absl::Time ends;
};

}  // namespace tiltyard::core
