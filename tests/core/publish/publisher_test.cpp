// Runs the scripts in scripts/, which scripts/README.md explains.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/core/publish/effect_text.h"
#include "tests/core/publish/scripted_publisher.h"

namespace tiltyard::core {
namespace {

std::set<std::filesystem::path> publisher_scripts() {
  std::set<std::filesystem::path> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator(TILTYARD_SOURCE_DIR "/tests/core/publish/scripts")) {
    if (entry.path().extension() == ".txt") paths.insert(entry.path());
  }
  return paths;
}

std::vector<std::string> script_lines(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

/// The commands of a line that starts with `>` or `given`. None for any other line.
std::vector<std::string> commands_in(const std::string& line) {
  if (!line.starts_with("> ") && !line.starts_with("given ")) return {};
  return absl::StrSplit(line.substr(line.find(' ')), ',');
}

/// The script as it should read: its prose and commands, with what the publisher really does.
std::string replay_script(const std::vector<std::string>& lines) {
  ScriptedPublisher publisher;
  std::ostringstream out;
  for (const std::string& line : lines) {
    if (line.starts_with("  ")) continue;
    out << line << '\n';
    const std::vector<std::string> commands = commands_in(line);
    for (const std::string& command : commands) {
      for (const std::string& effect : publisher.run(command)) {
        if (line.starts_with('>')) out << "  " << effect << '\n';
      }
    }
    if (!commands.empty()) out << "  = " << state_text(publisher.state()) << '\n';
  }
  return out.str();
}

TEST(Publisher, DoesWhatItsScriptsSay) {
  ASSERT_FALSE(publisher_scripts().empty());
  for (const auto& path : publisher_scripts()) {
    SCOPED_TRACE(path);
    const std::vector<std::string> lines = script_lines(path);
    std::string expected;
    for (const std::string& line : lines) expected += line + '\n';
    const std::string actual = replay_script(lines);
    EXPECT_EQ(expected, actual);
    if (std::getenv("TILTYARD_REWRITE_SCRIPTS") != nullptr) std::ofstream(path) << actual;
  }
}

/// Calls `check` with a copy of the publisher, and the next command, at each point of each script.
template <class Check>
void at_every_point(const Check& check) {
  for (const auto& path : publisher_scripts()) {
    ScriptedPublisher publisher;
    for (const std::string& line : script_lines(path)) {
      SCOPED_TRACE(path.string() + ": " + line);
      for (const std::string& command : commands_in(line)) {
        if (!command.starts_with(" start")) check(publisher, command);
        publisher.run(command);
      }
    }
  }
}

TEST(Publisher, HasAScriptThatClosesInEachState) {
  std::set<Publisher::State> states;
  at_every_point([&](const ScriptedPublisher& publisher, const std::string& command) {
    if (command.starts_with(" close")) states.insert(publisher.state());
  });
  EXPECT_EQ(states.size(), static_cast<std::size_t>(Publisher::State::kClosing) + 1);
}

TEST(Publisher, ClosesByTheDeadlineWhereverTheStoreStopsAnswering) {
  at_every_point([](ScriptedPublisher publisher, const std::string& /*command*/) {
    publisher.run("draining");
    publisher.run("close within 5s");
    EXPECT_THAT(publisher.run("wait 5s"),
                ::testing::Contains(::testing::StartsWith("abandon close")));
  });
}

TEST(Publisher, NeverMakesARefreshWaitForPacingOrYielding) {
  std::set<Publisher::State> states;
  at_every_point([&](ScriptedPublisher publisher, const std::string& /*command*/) {
    using enum Publisher::State;
    if (publisher.state() != kPacing && publisher.state() != kYielding) return;
    states.insert(publisher.state());
    for (int i = 0; i < 3; ++i) {
      publisher.run("refresh");
      ASSERT_EQ(publisher.state(), kRefreshing);
      EXPECT_THAT(publisher.run("scanned"), ::testing::Contains("answer 1 refresh: ok"));
    }
  });
  EXPECT_EQ(states.size(), 2);
}

}  // namespace
}  // namespace tiltyard::core
