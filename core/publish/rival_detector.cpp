#include "core/publish/rival_detector.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tiltyard::core {
namespace {

/// Far more than the versions between two listings.
constexpr std::size_t kIgnoredUuidsKept = 256;

/// A rebase changes the read version in a name, but not the rest.
std::string_view without_read_version(std::string_view file_name) {
  return file_name.substr(file_name.find('-') + 1);
}

/// A name that sorts before those of the last `count` read versions. Names sort as text, so it goes
/// back no further than the first version with as many digits as the head.
std::string before_recent_names(std::uint64_t head_version, std::uint64_t count) {
  const std::string head = std::to_string(head_version);
  const std::string earlier = std::to_string(head_version - std::min(count, head_version - 1));
  return earlier.size() == head.size() ? earlier : '1' + std::string(head.size() - 1, '0');
}

}  // namespace

bool RivalDetector::shows_new_attempt(Page page, std::uint64_t head_version) {
  const bool shows = last_ && std::ranges::any_of(page, [this](const auto& file) {
                       return is_new(file.first, file.second);
                     });
  last_ = std::move(page);
  follow_head(*last_, head_version);
  return shows;
}

void RivalDetector::ignore(std::string_view file_name) {
  ignored_uuids_.emplace_back(without_read_version(file_name));
  if (ignored_uuids_.size() > kIgnoredUuidsKept) ignored_uuids_.pop_front();
}

bool RivalDetector::is_new(const std::string& name, const std::string& tag) const {
  const Page& last = last_.value();
  const auto before = last.lower_bound(name);
  if (before == last.end() && last.size() >= page_size_) return false;  // Past the last page.
  if (before != last.end() && before->first == name && before->second == tag) return false;
  return name.ends_with(".txn") &&
         std::ranges::count(ignored_uuids_, without_read_version(name)) == 0;
}

void RivalDetector::follow_head(const Page& page, std::uint64_t head_version) {
  // A dot sorts between the dash and the digits.
  const std::string end_of_head = std::to_string(head_version) + '.';
  const bool falls_short = page.size() >= page_size_ && page.rbegin()->first < end_of_head;
  if (end_of_head < after_) {  // The version has gained a digit.
    // Assigning the pointer itself draws a false overflow warning from GCC 12 at -O2.
    after_ = std::string(kStart);
    last_.reset();
  } else if (falls_short) {
    after_ = std::next(page.begin(), std::ssize(page) / 2)->first;
    if (fell_short_) after_ = std::max(after_, before_recent_names(head_version, page_size_ / 2));
  }
  fell_short_ = falls_short;
}

}  // namespace tiltyard::core
