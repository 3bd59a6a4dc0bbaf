// An amount that calls share, such as bytes of memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <utility>

namespace tiltyard::server {

/// Nobody waits for it: what is not free is refused. Safe on any thread.
class Quota {
 public:
  /// A part of a quota, which goes back when this is destroyed. For one thread at a time.
  class Share {
   public:
    explicit Share(Quota& quota) : quota_(&quota) {}
    Share(Share&& other) noexcept : quota_(other.quota_), size_(std::exchange(other.size_, 0)) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    Share& operator=(Share&&) = delete;
    ~Share() { shrink_to(0); }

    std::size_t size() const { return size_; }
    const Quota& quota() const { return *quota_; }

    /// Makes it at least `size`, unless that would take the quota's use past `ceiling`.
    bool grow_to(std::size_t size, std::size_t ceiling) {
      if (size <= size_) return true;
      const std::size_t more = size - size_;
      std::size_t used = quota_->used_;
      do {
        if (more > ceiling || used > ceiling - more) return false;
      } while (!quota_->used_.compare_exchange_weak(used, used + more));
      size_ = size;
      return true;
    }

    void shrink_to(std::size_t size) {
      if (size < size_) quota_->used_ -= std::exchange(size_, size) - size;
    }

   private:
    Quota* quota_;
    std::size_t size_ = 0;
  };

  explicit Quota(std::size_t limit) : limit_(limit) {}

  std::size_t limit() const { return limit_; }
  std::size_t used() const { return used_; }

  std::optional<Share> take_one() {
    Share share(*this);
    if (!share.grow_to(1, limit_)) return std::nullopt;
    return share;
  }

 private:
  const std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace tiltyard::server
