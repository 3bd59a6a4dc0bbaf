// One process's way to the disk: slow, out of order and unreliable.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/store/store.h"
#include "simulations/kernel/loop.h"
#include "simulations/storage/disk.h"

namespace tiltyard::sim {

enum class Fault : std::uint8_t {
  kNone,
  /// It takes up to `Faults::stall` longer.
  kStall,
  /// It fails, with a code which says that nothing happened.
  kRefusal,
  /// It fails without effect, with a code that leaves doubt.
  kError,
  /// It takes effect, and yet fails. A file that it creates is not durable.
  kLostReply,
  /// It fails, and takes effect up to `Faults::stall` afterwards.
  kLate,
  /// A read comes back cut short or, from the checksummed log, with a bit flipped.
  kCorruption,
};

struct Call {
  std::string_view process;
  /// The name of the `io::Store` method.
  std::string_view method;
  /// The first, if it has several.
  std::string_view path;
};

struct Faults {
  /// The longest that a call takes to reach the disk, and again to return.
  Duration latency = std::chrono::milliseconds(1);
  Duration stall = std::chrono::milliseconds(100);
  /// Decides what goes wrong with each call. Empty lets all succeed.
  std::function<Fault(const Call&, Random&)> choose;
};

class FaultyStore final : public io::Store, public std::enable_shared_from_this<FaultyStore> {
 public:
  /// `faults` is consulted at each call, so it may be changed meanwhile.
  FaultyStore(Loop& loop, Disk& disk, const Faults& faults, std::string process);

  /// The process is dead. No call is answered any more, but those already sent may yet land.
  void cut() { cut_ = true; }
  /// When it last gave its process an error or wrong bytes.
  std::optional<Duration> last_trouble() const { return last_trouble_; }

  void read(std::string path, io::Range range, Done<absl::StatusOr<io::Contents>> done) override;
  void measure(std::vector<std::string> paths,
               Done<std::vector<absl::StatusOr<std::uint64_t>>> done) override;
  void list(io::Listing listing, Done<absl::StatusOr<std::vector<io::Entry>>> done) override;
  void sync(std::vector<std::string> paths, Done<std::vector<absl::Status>> done) override;
  void write(std::vector<io::File> files, Done<absl::Status> done) override;
  void create(io::File file, Done<absl::Status> done) override;
  void hint(io::File file, Done<absl::Status> done) override;
  void remove(std::vector<std::string> paths, Done<absl::Status> done) override;

 private:
  /// One call, as what it does on arrival and how it answers.
  struct Request {
    std::string_view method;
    std::string path;
    bool needs_space = false;
    std::function<absl::Status(Fault)> act;
    /// Gets what `act` returned, or else the injected error.
    std::function<void(const absl::Status&)> answer;
  };

  void send(Request request);
  absl::Status arrive(const Request& request, Fault fault);
  void corrupt(const std::string& path, std::string& bytes);
  void put(const io::File& file);

  Loop& loop_;
  Disk& disk_;
  const Faults& faults_;
  Lane lane_;
  bool cut_ = false;
  /// By path. A file that is spoilt at every reading would be damaged, which is another matter.
  std::map<std::string, int> corruptions_;
  std::optional<Duration> last_trouble_;
};

}  // namespace tiltyard::sim
