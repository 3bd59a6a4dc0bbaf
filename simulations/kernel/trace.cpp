#include "simulations/kernel/trace.h"

#include <algorithm>
#include <chrono>
#include <ostream>
#include <set>
#include <utility>

#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

namespace tiltyard::sim {
namespace {

/// The words of `text` that name a job or a version, such as "job-12" and "v7".
std::set<std::string> subjects_of(const std::string& text) {
  std::set<std::string> subjects;
  for (const absl::string_view word : absl::StrSplit(text, absl::ByAnyChar(" ,:;()'"))) {
    const std::size_t digits = word.find_first_of("0123456789");
    if (digits == absl::string_view::npos) continue;
    if (word.substr(0, digits) == "job-" || word.substr(0, digits) == "v") subjects.emplace(word);
  }
  return subjects;
}

double in_microseconds(Duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

}  // namespace

bool Trace::probe(std::string_view path, bool taken) {
  auto counter = counters_.find(path);
  if (counter == counters_.end()) counter = counters_.emplace(path, 0).first;
  counter->second += taken ? 1 : 0;
  return taken;
}

std::vector<std::string> Trace::events_about(const std::string& message, std::size_t limit) const {
  const std::set<std::string> wanted = subjects_of(message);
  std::vector<std::string> lines;
  for (auto event = events_.rbegin(); event != events_.rend() && lines.size() < limit; ++event) {
    const bool matters = event->lane.name == kFaultLane ||
                         std::ranges::any_of(subjects_of(event->text), [&](const auto& subject) {
                           return wanted.contains(subject);
                         });
    if (!matters) continue;
    lines.push_back(absl::StrFormat("%10.3f ms  %-8s %s", in_microseconds(event->end) / 1000,
                                    event->lane.process, event->text));
  }
  std::ranges::reverse(lines);
  return lines;
}

void Trace::write_timeline(std::ostream& out) const {
  const char* separator = "[\n";
  const auto write = [&](const nlohmann::json& record) {
    out << std::exchange(separator, ",\n")
        << record.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false,
                       nlohmann::json::error_handler_t::replace);
  };
  std::map<std::string, std::size_t> processes;
  std::map<std::pair<std::size_t, std::string>, std::size_t> lanes;
  for (std::size_t i = 0; i < events_.size(); ++i) {
    const Event& event = events_[i];
    const std::size_t pid =
        processes.emplace(event.lane.process, processes.size() + 1).first->second;
    const std::size_t tid =
        lanes.emplace(std::pair(pid, event.lane.name), lanes.size() + 1).first->second;
    nlohmann::json record{{"name", event.text}, {"pid", pid}, {"tid", tid}, {"cat", "sim"}};
    const auto write_phase = [&](const char* phase, Duration at) {
      record["ph"] = phase;
      record["ts"] = in_microseconds(at);
      write(record);
    };
    if (event.start == event.end) {
      write_phase("i", event.end);
    } else {  // Spans can overlap, which the format allows only for asynchronous events.
      record["id"] = i;
      write_phase("b", event.start);
      write_phase("e", event.end);
    }
  }
  const auto write_name = [&](const char* kind, std::size_t pid, std::size_t tid,
                              const std::string& name) {
    write({{"ph", "M"}, {"name", kind}, {"pid", pid}, {"tid", tid}, {"args", {{"name", name}}}});
  };
  for (const auto& [name, pid] : processes) write_name("process_name", pid, 0, name);
  for (const auto& [lane, tid] : lanes) write_name("thread_name", lane.first, tid, lane.second);
  out << (events_.empty() ? "[]\n" : "\n]\n");
}

}  // namespace tiltyard::sim
