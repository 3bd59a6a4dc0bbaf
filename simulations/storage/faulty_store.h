// Delays, reorders and fails the calls to another store. Its subclasses supply the time: virtual in
// `SimulatedStore`, and real in `ThreadedStore`.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "simulations/storage/faults.h"
#include "simulations/storage/intercepted_store.h"

namespace tiltyard::sim {

class FaultyStore : public InterceptedStore, public std::enable_shared_from_this<FaultyStore> {
 public:
  void prepare(const io::File& file) override { store_->prepare(file); }
  bool copies_excerpts() const override { return store_->copies_excerpts(); }

 protected:
  /// A call from when it is sent until it has both arrived and been answered.
  struct Flight {
    RequestPtr request;
    CallPlan plan;
    Duration sent{0};
    /// The error that the store underneath gave, if any.
    absl::Status status;
    /// Whether corruption flipped a bit, as opposed to cutting the bytes short.
    bool has_flipped_bit = false;
  };
  using FlightPtr = std::shared_ptr<Flight>;

  FaultyStore(std::shared_ptr<io::Store> store, std::string process)
      : store_(std::move(store)), process_(std::move(process)) {}

  Call call_of(const Request& request) const {
    return {process_, request.method == "read_each" ? "read" : request.method,
            request.first_path()};
  }

  /// Makes the call on the store underneath, unless `fault` prevents it, and sends the answer back.
  virtual void arrive(const FlightPtr& flight, Fault fault);
  /// Answers with `injected`, or with the store's own result if that is OK.
  virtual void answer(const Flight& flight, const absl::Status& injected);

 private:
  virtual CallPlan plan(const Call& call) = 0;
  virtual Duration now() const = 0;
  virtual void after(Duration delay, std::function<void()> action) = 0;

  void send(RequestPtr request) final;
  void send_back(const FlightPtr& flight, absl::Status injected);
  void corrupt(Flight& flight);

  std::shared_ptr<io::Store> store_;
  std::string process_;
  std::mutex mutex_;
  /// How often reads of each path have been chosen for corruption. This is limited, because a file
  /// that is corrupt at every read is damaged, and tiltyard would be right to refuse it.
  std::map<std::string, int> corruptions_;
};

}  // namespace tiltyard::sim
