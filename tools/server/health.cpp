#include "tools/server/health.h"

#include <optional>
#include <utility>

#include <google/protobuf/wrappers.pb.h>

#include "core/base/status.h"

namespace tiltyard::server {
namespace {

// A health request and its reply each have one field, so on the wire they are these wrappers.
using HealthRequest = google::protobuf::StringValue;
using HealthReply = google::protobuf::Int32Value;
constexpr int kServing = 1;
constexpr int kNotServing = 2;
constexpr int kServiceUnknown = 3;

/// Health must answer when the budget is full, so each request has a small one of its own.
constexpr std::size_t kMaxHealthRequestBytes = 512;
constexpr std::size_t kHealthBudgetBytes = 64 << 10;

HealthReply reply_with(int status) {
  HealthReply reply;
  reply.set_value(status);
  return reply;
}

}  // namespace

Health::Subscription::Subscription(Health& health, const GrpcCall& call) : health_(health) {
  const std::scoped_lock lock(health_.mutex_);
  health_.subscribers_.emplace(this, call.waker());
}

Health::Subscription::~Subscription() {
  const std::scoped_lock lock(health_.mutex_);
  health_.subscribers_.erase(this);
}

void Health::set_has_room_for_connections(bool has_room) {
  has_room_ = has_room;
  wake_subscribers();
}

void Health::set_storage_works(bool works) {
  storage_works_ = works;
  wake_subscribers();
}

void Health::drain() {
  draining_ = true;
  wake_subscribers();
}

absl::Status Health::check_not_draining() const {
  return draining_ ? absl::UnavailableError("the server is shutting down") : absl::OkStatus();
}

io::Task<absl::Status> Health::check(GrpcCall& call) {
  CO_ASSIGN_OR_RETURN(const std::string service, co_await receive_service_name(call));
  const int status = status_of(service);
  if (status == kServiceUnknown) co_return absl::NotFoundError("there is no such service");
  call.answer(call.encode(reply_with(status)));
  co_return absl::OkStatus();
}

io::Task<absl::Status> Health::watch(GrpcCall& call) {
  CO_ASSIGN_OR_RETURN(const std::string service, co_await receive_service_name(call));
  const Subscription subscription(*this, call);
  for (int sent = 0; !call.is_cancelled();) {
    const absl::Status draining = check_not_draining();
    const int status = status_of(service);
    if (std::exchange(sent, status) != status) {
      const auto written = call.write(call.encode(reply_with(status)));
      co_await written;
    }
    CO_RETURN_IF_ERROR(draining);
    co_await call.sleep();
  }
  co_return absl::OkStatus();
}

io::Task<absl::StatusOr<std::string>> Health::receive_service_name(GrpcCall& call) {
  std::optional<grpc::ByteBuffer> bytes = co_await call.read();
  if (!bytes || bytes->Length() > kMaxHealthRequestBytes)
    co_return core::invalid("expected a request of at most %d bytes", kMaxHealthRequestBytes);
  HealthRequest request;
  Quota budget(kHealthBudgetBytes);
  Quota::Share memory(budget);
  CO_RETURN_IF_ERROR(co_await codec_.decode(call, *bytes, Codec::Turn::kFirst, request, memory));
  co_return request.value().substr(0, kMaxHealthRequestBytes);
}

int Health::status_of(const std::string& service) const {
  if (!service.empty() && service != "tiltyard.v1.Coordinator") return kServiceUnknown;
  return has_room_ && storage_works_ && !draining_ ? kServing : kNotServing;
}

void Health::wake_subscribers() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [subscription, wake] : subscribers_) wake();
}

}  // namespace tiltyard::server
