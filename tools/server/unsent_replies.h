// Bounds the memory of replies that their clients have not yet taken.
#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <utility>

#include <grpcpp/server_context.h>

namespace tiltyard::server {

/// No reply is refused. Past the limit, the calls that have gone longest without taking one are
/// cancelled, though never the last that has any. Safe on any thread.
class UnsentReplies {
 public:
  /// One call's replies.
  class Account {
   public:
    Account(UnsentReplies& all, grpc::ServerContext& call) : all_(all), call_(call) {}

    void add(std::size_t bytes);
    void remove(std::size_t bytes);

   private:
    UnsentReplies& all_;
    grpc::ServerContext& call_;
    /// The account is in the list while this is not 0.
    std::size_t bytes_ = 0;
    std::list<Account*>::iterator place_;
    /// Its replies are about to be dropped, so they no longer count.
    bool is_cancelled_ = false;
  };

  /// One reply's bytes, which count while this exists. Its account must outlive it.
  class Charge {
   public:
    Charge(Account& account, std::size_t bytes) : account_(&account), bytes_(bytes) {
      account.add(bytes);
    }
    Charge(Charge&& other) noexcept
        : account_(std::exchange(other.account_, nullptr)), bytes_(other.bytes_) {}
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    Charge& operator=(Charge&&) = delete;
    ~Charge() {
      if (account_ != nullptr) account_->remove(bytes_);
    }

   private:
    Account* account_;
    std::size_t bytes_;
  };

  explicit UnsentReplies(std::size_t limit) : limit_(limit) {}

 private:
  const std::size_t limit_;
  std::mutex mutex_;
  std::size_t bytes_ = 0;
  std::list<Account*> oldest_first_;
};

}  // namespace tiltyard::server
