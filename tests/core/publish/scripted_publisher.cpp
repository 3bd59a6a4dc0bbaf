#include "tests/core/publish/scripted_publisher.h"

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include "core/base/limits.h"
#include "core/base/outcomes.h"
#include "core/base/status.h"
#include "core/base/table_replaced.h"
#include "tests/core/publish/effect_text.h"

namespace tiltyard::core {
namespace {

Duration parse_span(const std::string& text) {
  absl::Duration span;
  if (!absl::ParseDuration(text, &span)) throw std::invalid_argument("no duration: " + text);
  return absl::ToChronoNanoseconds(span);
}

/// The version after `base`, as a writer that keeps no log makes it.
Head version_after(Head base, const std::string& writer) {
  TableState state;
  state.header.set_version(base.version() + 1);
  state.header.set_transaction_file(absl::StrFormat("%d-%s.txn", base.version(), writer));
  base.state = std::make_shared<const TableState>(std::move(state));
  return base;
}

/// Gives `head` a frame of one record, and moves its tip there.
Frame add_frame(Head& head, const std::string& group, std::uint64_t epoch) {
  pb::LogRecord record;
  record.set_version(head.version());
  record.mutable_frame()->set_group(group);
  *record.mutable_frame()->mutable_previous() = head.tip;
  Frame frame = Frame::make(head.tip.next_offset(), epoch, {record});
  head.tip = frame.marker();
  return frame;
}

}  // namespace

struct ScriptedPublisher::Words {
  const std::string& verb() const { return all.front(); }
  bool has(std::string_view word) const { return std::ranges::count(all, word) > 0; }
  std::string after(std::string_view word, const std::string& otherwise) const {
    const auto found = std::ranges::find(all, word);
    return found == all.end() ? otherwise : all.at(found - all.begin() + 1);
  }
  absl::Status status() const {
    if (has("exists")) return absl::AlreadyExistsError("it exists");
    if (has("timeout")) return absl::UnavailableError("timed out");
    if (has("full")) return absl::ResourceExhaustedError("the disk is full");
    return has("replaced") ? table_replaced("replaced") : absl::OkStatus();
  }

  std::vector<std::string> all;
};

std::vector<std::string> ScriptedPublisher::run(const std::string& command) {
  const Words words{absl::StrSplit(command, ' ', absl::SkipEmpty())};
  if (words.verb() == "start") {
    start(words);
  } else if (words.verb() == "wait") {
    wait(parse_span(words.all.at(1)));
  } else if (words.verb() == "time") {
    for (int tries = std::stoi(words.after("out", "")); tries > 0; --tries)
      run_quietly({"put timeout", "listed v1", "wait 2s"});
  } else if (words.verb() == "rival") {
    run_quietly({"built a", "written a", "marked", "attempts", "put ok", "listed v2", "built b",
                 "written b", "marked", "attempts 2-theirs.txn", "put ok", "listed v3"});
  } else {
    step(event_of(words));
  }
  return std::exchange(lines_, {});
}

void ScriptedPublisher::start(const Words& words) {
  *this = {};
  publisher_.emplace(
      Publisher::Settings{.schedule = {.interval = parse_span(words.after("interval", "0")),
                                       .max_yield = parse_span(words.after("max_yield", "0")),
                                       .attempts_listed = 8},
                          .max_head_age = std::chrono::seconds(1),
                          .max_held_records = 2});
  if (words.has("empty")) return;
  run_quietly({"built first", "scanned", "written first", "marked", "put ok", "listed v1"});
}

void ScriptedPublisher::run_quietly(const std::vector<std::string>& commands) {
  for (const std::string& command : commands) run(command);
}

void ScriptedPublisher::wait(Duration span) {
  now_ += span;
  while (!timers_.empty() && *timers_.begin() <= now_) {
    timers_.erase(timers_.begin());
    step(event::Timer{});
  }
}

Event ScriptedPublisher::event_of(const Words& words) {
  const std::string& verb = words.verb();
  const absl::Status status = words.status();
  if (verb == "built") return build(words);
  if (verb == "refresh") return event::RefreshAsked{};
  if (verb == "draining") return event::Draining{};
  if (verb == "close") {
    return event::CloseAsked{++closes_, words.has("within")
                                            ? now_ + parse_span(words.after("within", ""))
                                            : Instant::max()};
  }
  if (verb == "archived" || verb == "flushed")
    return event::Archived{.status = status, .answers_flush = verb == "flushed"};
  if (verb == "written") {
    event::FilesWritten written{.candidate = candidates_.at(words.all.at(1)), .status = status};
    if (words.has("missing")) {
      const Reply refused{written.candidate->receipts.front().id, refusal(invalid("no such file"))};
      written.faults.push_back({refused, now_});
    }
    if (words.has("without")) {
      const std::string file = words.after("without", "");
      written.missing = {.inherited = file == "head" ? "" : file, .found_at = now_};
    }
    return written;
  }
  if (verb == "scanned")
    return event::HeadScanned{scan_of(words), words.has("nothing") ? "" : "id"};
  if (verb == "synced") return event::HeadSynced{status};
  if (verb == "marked") return event::MarkedSent{!words.has("expired")};
  if (verb == "put") return event::PutAnswered{status};
  if (verb == "withdrawn") return event::Withdrawn{status};
  if (verb == "listed") {
    if (words.has("orphan")) return event::VersionsListed{table_replaced("replaced"), true};
    if (!status.ok()) return event::VersionsListed{status};
    const std::uint64_t version = std::stoull(words.all.at(1).substr(1));
    return event::VersionsListed{
        .listing = VersionListing{.version = version, .tags = {{version, "tag"}}},
        .name_holds_another = words.has("another")};
  }
  if (verb == "chain") return event::ChainRead{scan_of(words)};
  if (verb == "manifest-synced") return event::ManifestSynced{status};
  if (verb == "attempts") {
    RivalDetector::Page page;
    for (std::size_t i = 1; i < words.all.size(); ++i) page[words.all[i]] = "tag";
    return event::AttemptsListed{page};
  }
  throw std::invalid_argument("no such command: " + verb);
}

event::Built ScriptedPublisher::build(const Words& words) {
  const std::string& name = words.all.at(1);
  const std::vector<Reply> callers = {{.id = names_.size()}};
  names_.push_back(name);
  Candidate candidate{
      .base = last_built_, .head = last_built_, .judged_on_fresh_head = words.has("fresh")};
  if (words.has("refusal")) {
    candidate.replies = callers;
  } else {
    candidate.receipts = callers;
    candidate.head = version_after(last_built_, name);
    const std::uint64_t epoch = last_built_.tip.epoch() + (words.has("take-over") ? 1 : 0);
    Frame frame = add_frame(candidate.head, name, epoch);
    if (words.has("huge")) frame.bytes.resize(kMaxUnarchivedBytes + 1);
    candidate.frame = std::make_shared<const Frame>(std::move(frame));
  }
  const bool stale = words.has("stale");
  if (!stale) last_built_ = candidate.head;
  candidates_[name] = std::make_shared<const Candidate>(std::move(candidate));
  return {generation_ - (stale ? 1 : 0), candidates_[name], now_};
}

absl::StatusOr<HeadScan> ScriptedPublisher::scan_of(const Words& words) const {
  RETURN_IF_ERROR(words.status());
  HeadScan scan{.head = published_};
  for (std::size_t i = 1; i < words.all.size() && !words.has("nothing"); ++i) {
    const std::string& writer = words.all[i];
    if (writer == "stock") {
      scan.head = version_after(scan.head, writer);
    } else if (writer == "rival" || writer == "cleaned") {
      scan.head = version_after(scan.head, writer);
      const Frame frame = add_frame(scan.head, absl::StrFormat("rival %d", scan.head.version()),
                                    scan.head.tip.epoch());
      if (writer == "rival") scan.frames.push_back(std::make_shared<const Frame>(frame));
    } else {
      scan.head = candidates_.at(writer)->head;
      scan.frames.push_back(candidates_.at(writer)->frame);
    }
  }
  return scan;
}

void ScriptedPublisher::step(Event event) {
  for (const Effect& effect : publisher_.value().step(std::move(event), now_)) {
    if (std::string line = effect_text(effect, names_); !line.empty())
      lines_.push_back(std::move(line));
    if (const auto* wake = std::get_if<effect::WakeAt>(&effect)) timers_.insert(wake->time);
    if (const auto* acknowledged = std::get_if<effect::Acknowledge>(&effect))
      published_ = acknowledged->candidate->head;
    if (const auto* rewind = std::get_if<effect::Rewind>(&effect)) {
      generation_ = rewind->generation;
      published_ = last_built_ = rewind->head;
    }
  }
}

}  // namespace tiltyard::core
