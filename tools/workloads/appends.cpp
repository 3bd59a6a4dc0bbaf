// The `append` and `commit` workloads.
#include <atomic>
#include <utility>

#include "core/base/status.h"
#include "tools/workloads/filler_files.h"
#include "tools/workloads/workload.h"

namespace tiltyard::tools {
namespace {

/// Appends staged files while there are any, and then writes its own.
class Appends final : public Workload {
 public:
  Appends(Subject subject, std::size_t staged)
      : subject_(std::move(subject)), staged_count_(staged) {}

  absl::Status seed() override {
    ASSIGN_OR_RETURN(auto fragments, subject_.write(numbered_rows(0, 1), 1));
    RETURN_IF_ERROR(subject_.add(std::move(fragments)).status());
    ASSIGN_OR_RETURN(staged_, FillerFiles::make(subject_, staged_count_));
    return absl::OkStatus();
  }

  absl::StatusOr<Step> next() override {
    std::vector<Fragment> fragments(1);
    if (const std::size_t index = steps_++; staged_ && index < staged_->size()) {
      fragments.front() = staged_->fragment(index);
    } else {
      ASSIGN_OR_RETURN(fragments.front(), subject_.files.write({&kFillerRow, 1}));
    }
    return Step{Transaction::append(subject_.table.version(), std::move(fragments))};
  }

  bool writes_files() const override { return staged_count_ == 0; }

 private:
  Subject subject_;
  std::size_t staged_count_;
  std::optional<FillerFiles> staged_;
  std::atomic<std::size_t> steps_ = 0;
};

}  // namespace

std::unique_ptr<Workload> append_workload(Subject subject) {
  return std::make_unique<Appends>(std::move(subject), 0);
}

std::unique_ptr<Workload> commit_workload(Subject subject, std::size_t staged) {
  return std::make_unique<Appends>(std::move(subject), staged);
}

}  // namespace tiltyard::tools
