#include "tests/core/publish/effect_text.h"

#include <array>
#include <variant>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

namespace tiltyard::core {
namespace {

using absl::StrCat;

struct EffectPrinter {
  std::string name(const CandidatePtr& candidate) const {
    return names.at((candidate->has_version() ? candidate->receipts : candidate->replies)[0].id);
  }
  static std::string status(const absl::Status& status) {
    return status.ok() ? "ok" : std::string(status.message());
  }
  static std::string versions(const std::vector<FramePtr>& frames) {
    return absl::StrJoin(frames, ", ", [](std::string* out, const FramePtr& frame) {
      absl::StrAppend(out, "v", frame->version());
    });
  }

  std::string operator()(const effect::WriteFiles& it) const {
    return "write the files of " + name(it.candidate);
  }
  std::string operator()(const effect::ScanHead& it) const {
    const bool creates = it.creates_identity && it.known.identity.empty();
    return StrCat(creates ? "create the identity, and " : "", "scan from v",
                  it.known.head.version());
  }
  std::string operator()(const effect::SyncHead& it) const {
    return StrCat("sync v", it.known.head.version(), ", and its files since v",
                  it.known.last_durable->header.version());
  }
  std::string operator()(const effect::PutManifest& it) const {
    return StrCat("put ", name(it.candidate), " as v", it.candidate->head.version());
  }
  std::string operator()(const effect::ListVersions& it) const {
    return it.reads_winner ? "list versions, and read the winner" : "list versions";
  }
  std::string operator()(const effect::ReadChain& it) const {
    return StrCat("read the chain from v", it.listing.version, " to v", it.known.head.version(),
                  it.checks_table ? ", and check the table" : "");
  }
  std::string operator()(const effect::SyncManifest& it) const {
    return StrCat("sync the manifest of v", it.version);
  }
  std::string operator()(const effect::Withdraw& it) const {
    return "withdraw " + name(it.candidate);
  }
  std::string operator()(const effect::ListAttempts& /*it*/) const { return "list attempts"; }
  std::string operator()(const effect::Discard& it) const {
    return StrCat("discard ", name(it.candidate), it.may_be_stray ? ", and any stray of it" : "");
  }
  std::string operator()(const effect::WriteHint& it) const { return StrCat("hint v", it.version); }
  std::string operator()(const effect::MarkSent& it) const {
    return StrCat("mark ", name(it.candidate), " sent");
  }
  std::string operator()(const effect::MarkUnsent& it) const {
    return StrCat("mark ", name(it.candidate), " unsent");
  }
  std::string operator()(const effect::ClearDoubt& /*it*/) const { return "clear doubt"; }
  std::string operator()(const effect::Acknowledge& it) const {
    return "acknowledge " + name(it.candidate);
  }
  std::string operator()(const effect::Answer& it) const {
    return absl::StrJoin(it.replies, "; ", [this](std::string* out, const Reply& reply) {
      absl::StrAppendFormat(out, "answer %s: %s", names.at(reply.id),
                            absl::FormatStreamed(reply.outcome));
    });
  }
  std::string operator()(const effect::AnswerRefreshes& it) const {
    return StrCat("answer ", it.count,
                  it.count == 1 ? " refresh: " : " refreshes: ", status(it.status));
  }
  std::string operator()(const effect::FailTable& it) const {
    return "fail the table: " + status(it.reason);
  }
  std::string operator()(const effect::FinishClosing& /*it*/) const { return "finish closing"; }
  std::string operator()(const effect::AbandonClosing& it) const {
    return StrCat("abandon close ", it.id);
  }
  std::string operator()(const effect::Rewind& it) const {
    return StrCat("rewind to v", it.head.version(),
                  it.freshness == Freshness::kFresh ? ", which is fresh" : "");
  }
  std::string operator()(const effect::Archive& it) const {
    return "archive " + versions(it.frames);
  }
  std::string operator()(const effect::FlushArchive& /*it*/) const { return "flush the archive"; }
  std::string operator()(const effect::WakeAt& it) const {
    return "wake at " + duration_text(it.time);
  }
  std::string operator()(const effect::Count& it) const {
    return StrCat("count ", kCounterNames.at(static_cast<std::size_t>(it.counter)));
  }
  std::string operator()(const effect::RecordTimes& /*it*/) const { return ""; }

  const std::vector<std::string>& names;
};

}  // namespace

std::string duration_text(Duration duration) {
  return absl::FormatDuration(absl::FromChrono(duration));
}

std::string_view state_text(Publisher::State state) {
  constexpr std::array kNames = {"idle",           "refreshing",   "syncing for archive",
                                 "settling doubt", "pacing",       "yielding",
                                 "scanning",       "syncing head", "awaiting files",
                                 "marking sent",   "putting",      "archiving epoch",
                                 "closing"};
  static_assert(kNames.size() == static_cast<std::size_t>(Publisher::State::kClosing) + 1);
  return kNames.at(static_cast<std::size_t>(state));
}

std::string effect_text(const Effect& effect, const std::vector<std::string>& names) {
  return std::visit(EffectPrinter{names}, effect);
}

}  // namespace tiltyard::core
