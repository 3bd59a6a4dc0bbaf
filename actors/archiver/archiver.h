// Copies confirmed, durable frames into the archive, in the background.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "actors/context.h"
#include "io/table/archive/archive.h"

namespace tiltyard::actors {

class Archiver {
 public:
  /// Nothing is written unless the table still has `identity`, which must outlive this.
  Archiver(const Context& context, const std::string& identity)
      : context_(context),
        identity_(identity),
        archive_(context.files, context.tuning().archive),
        alarm_(context) {}

  /// Frames come in order.
  void add(core::FramePtr frame);
  /// Archives all that has been added, without the usual delay.
  io::Pending<absl::Status> flush();
  /// An error if so much waits that nothing more should be published.
  absl::Status check_backlog() const;
  void advance();

 private:
  bool is_due() const;
  Task<Nothing> work();
  Task<absl::Status> archive(std::vector<core::FramePtr> frames);

  const Context& context_;
  const std::string& identity_;
  io::Archive archive_;
  Alarm alarm_;

  std::vector<core::FramePtr> frames_;
  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
  Instant due_at_{0};
  absl::Status last_result_;
  std::vector<std::function<void(absl::Status)>> flushes_;
  Task<Nothing> work_;
};

}  // namespace tiltyard::actors
