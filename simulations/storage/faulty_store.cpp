#include "simulations/storage/faulty_store.h"

#include "io/async/files.h"

namespace tiltyard::sim {
namespace {

std::string about_call(const Request& request, const char* what) {
  return std::string(request.first_path()) + ": " + what;
}

absl::Status lost_reply(const Request& request) {
  return absl::UnavailableError(about_call(request, "the reply was lost"));
}

}  // namespace

void FaultyStore::send(RequestPtr request) {
  const CallPlan planned = plan(call_of(*request));
  const auto flight = std::make_shared<Flight>(Flight{std::move(request), planned, now()});
  if (planned.fault == Fault::kLate) send_back(flight, lost_reply(*flight->request));
  after(planned.outbound,
        [self = shared_from_this(), flight] { self->arrive(flight, flight->plan.fault); });
}

void FaultyStore::arrive(const FlightPtr& flight, Fault fault) {
  Request& request = *flight->request;
  if (fault == Fault::kRefusal) {
    send_back(flight, absl::PermissionDeniedError(about_call(request, "refused")));
  } else if (fault == Fault::kError) {
    send_back(flight, absl::UnavailableError(about_call(request, "an I/O error")));
  } else {
    request.run(*store_, [self = shared_from_this(), flight, fault](const absl::Status& status) {
      if (fault == Fault::kLate) return;
      flight->status = status;
      if (fault == Fault::kCorruption) self->corrupt(*flight);
      self->send_back(flight,
                      fault == Fault::kLostReply ? lost_reply(*flight->request) : absl::OkStatus());
    });
  }
}

void FaultyStore::send_back(const FlightPtr& flight, absl::Status injected) {
  after(flight->plan.inbound, [self = shared_from_this(), flight, injected = std::move(injected)] {
    self->answer(*flight, injected);
  });
}

void FaultyStore::answer(const Flight& flight, const absl::Status& injected) {
  injected.ok() ? flight.request->answer() : flight.request->fail(injected);
}

void FaultyStore::corrupt(Flight& flight) {
  Random random(flight.plan.seed);
  const std::scoped_lock lock(mutex_);
  flight.request->edit_bytes([&](const std::string& path, std::string& bytes) {
    if (bytes.empty() || ++corruptions_[path] >= io::kReadsBeforeDamage) return;
    const std::size_t at = random.below(bytes.size());
    // Lance's own files have no checksum, so nobody could tell that a bit of one had flipped.
    const bool checksummed = path.starts_with("_tiltyard/log/") || path.ends_with(".change");
    if (checksummed && random.chance(0.5)) {
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << random.below(8)));
      flight.has_flipped_bit = true;
    } else {
      bytes.resize(at);
    }
  });
}

}  // namespace tiltyard::sim
