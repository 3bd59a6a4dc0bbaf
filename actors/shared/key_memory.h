// The memory that one coordinator's key indices may take together.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace tiltyard::actors {

/// Safe on any thread.
class KeyMemory {
 public:
  /// What one index holds, until it is destroyed. For one thread at a time.
  class Share {
   public:
    explicit Share(std::shared_ptr<KeyMemory> memory) : memory_(std::move(memory)) {}
    Share(const Share&) = delete;
    Share(Share&&) = delete;
    Share& operator=(const Share&) = delete;
    Share& operator=(Share&&) = delete;
    ~Share() { set(0); }

    /// Changes nothing, and says so, if that is more than it has and more than there is room for.
    bool try_set(std::size_t bytes) {
      std::size_t used = memory_->used_;
      do {
        if (bytes > bytes_ && used - bytes_ + bytes > memory_->limit_) return false;
      } while (!memory_->used_.compare_exchange_weak(used, used - bytes_ + bytes));
      bytes_ = bytes;
      return true;
    }
    /// For memory that is in use already.
    void set(std::size_t bytes) { memory_->used_ += bytes - std::exchange(bytes_, bytes); }
    std::size_t bytes() const { return bytes_; }

   private:
    std::shared_ptr<KeyMemory> memory_;
    std::size_t bytes_ = 0;
  };

  explicit KeyMemory(std::size_t limit) : limit_(limit) {}

  std::size_t limit() const { return limit_; }

 private:
  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace tiltyard::actors
