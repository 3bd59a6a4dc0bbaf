#include "tools/bench/process.h"

#include <chrono>
#include <ctime>
#include <fstream>
#include <string>
#include <string_view>

namespace tiltyard::tools {
namespace {

std::size_t process_status(std::string_view key) {
  std::ifstream status("/proc/self/status");
  std::size_t number = 0;
  for (std::string word; status >> word;) {
    if (word == key && status >> number) break;
  }
  return number;
}

}  // namespace

double resident_mib() { return static_cast<double>(process_status("VmRSS:")) / 1024; }

// `getrusage` would also count the memory of the program that started this one, before its exec.
double peak_resident_mib() { return static_cast<double>(process_status("VmHWM:")) / 1024; }

std::size_t thread_count() { return process_status("Threads:"); }

Duration processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace tiltyard::tools
