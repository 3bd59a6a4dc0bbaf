// Tells from listings of `_transactions/` that another writer is trying to commit.
//
// Before each put, Lance writes `<read version>-<uuid>.txn`, and that stays for some round trips at
// least. A busy coordinator starts its own names with a zero, which keeps them out of the listing.
// Where the other names fill more than a page, the page follows the latest read versions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tiltyard::core {

class RivalDetector {
 public:
  /// The store's tag of each file, by name.
  using Page = std::map<std::string, std::string>;

  explicit RivalDetector(std::size_t page_size) : page_size_(page_size) {}

  /// The next page is the first `page_size` names after this one.
  const std::string& after() const { return after_; }
  /// Whether that page shows an attempt that was made since the page before.
  bool shows_new_attempt(Page page, std::uint64_t head_version);

  /// The transaction in this file is our own, or has been committed.
  void ignore(std::string_view file_name);
  /// Call when a put goes without a listing. A file that is new on the next page may then be old.
  void forget_last_page() { last_.reset(); }

 private:
  /// Skips the names that start with a zero: a busy coordinator's, and that of a table's creation.
  static constexpr const char* kStart = "1";

  bool is_new(const std::string& name, const std::string& tag) const;
  void follow_head(const Page& page, std::uint64_t head_version);

  std::size_t page_size_;
  std::string after_ = kStart;
  /// The last page ended before the head's own number.
  bool fell_short_ = false;
  std::optional<Page> last_;
  std::deque<std::string> ignored_uuids_;
};

}  // namespace tiltyard::core
