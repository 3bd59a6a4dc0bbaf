// Whether the server is serving, and gRPC's standard health service, which says so.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include <absl/status/status.h>

#include "tools/server/codec.h"
#include "tools/server/grpc_call.h"

namespace tiltyard::server {

/// gRPC's own health service could not read compressed requests, which `Codec` inflates for the
/// server. Safe on any thread.
class Health {
 public:
  /// While this exists, its call is woken by each change of health.
  class Subscription {
   public:
    Subscription(Health& health, const GrpcCall& call);
    Subscription(const Subscription&) = delete;
    Subscription(Subscription&&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    Subscription& operator=(Subscription&&) = delete;
    ~Subscription();

   private:
    Health& health_;
  };

  explicit Health(Codec& codec) : codec_(codec) {}

  void set_has_room_for_connections(bool has_room);
  /// Calls are taken all the same, since each gets an outcome that says more.
  void set_storage_works(bool works);
  /// From now on calls are refused, and feeds end.
  void drain();
  /// Unavailable once the server is draining.
  absl::Status check_not_draining() const;

  /// The methods of `grpc.health.v1.Health`.
  io::Task<absl::Status> check(GrpcCall& call);
  io::Task<absl::Status> watch(GrpcCall& call);

 private:
  io::Task<absl::StatusOr<std::string>> receive_service_name(GrpcCall& call);
  int status_of(const std::string& service) const;
  void wake_subscribers();

  Codec& codec_;
  std::atomic<bool> has_room_ = true;
  std::atomic<bool> storage_works_ = true;
  std::atomic<bool> draining_ = false;
  std::mutex mutex_;
  std::map<const Subscription*, std::function<void()>> subscribers_;
};

}  // namespace tiltyard::server
