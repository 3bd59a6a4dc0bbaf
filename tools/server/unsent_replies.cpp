#include "tools/server/unsent_replies.h"

namespace tiltyard::server {

void UnsentReplies::Account::add(std::size_t bytes) {
  const std::scoped_lock lock(all_.mutex_);
  if (is_cancelled_) return;
  std::list<Account*>& accounts = all_.oldest_first_;
  if (bytes_ == 0) place_ = accounts.insert(accounts.end(), this);
  bytes_ += bytes;
  all_.bytes_ += bytes;
  while (all_.bytes_ > all_.limit_ && accounts.size() > 1) {
    Account& oldest = *accounts.front();
    accounts.pop_front();
    all_.bytes_ -= std::exchange(oldest.bytes_, 0);
    oldest.is_cancelled_ = true;
    oldest.call_.TryCancel();
  }
}

void UnsentReplies::Account::remove(std::size_t bytes) {
  const std::scoped_lock lock(all_.mutex_);
  if (is_cancelled_) return;
  std::list<Account*>& accounts = all_.oldest_first_;
  bytes_ -= bytes;
  all_.bytes_ -= bytes;
  if (bytes_ == 0) {
    accounts.erase(place_);
  } else {
    accounts.splice(accounts.end(), accounts, place_);
  }
}

}  // namespace tiltyard::server
