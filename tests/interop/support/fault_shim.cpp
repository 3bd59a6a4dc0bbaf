// For LD_PRELOAD. It reports each call that changes the disk, as "shim: KIND PATH" on the standard
// error, and makes some of them fail.
//
//   FAULT_KINDS  the kinds to count, among: create write sync link mark
//   FAULT_PATH   counts only the calls whose path has this in it
//   FAULT_FIRST, FAULT_LAST  which of the counted calls fail, from 1
//   FAULT_ERRNO  how they fail; 0 kills the process instead
//   STALL_WHILE  a file; while it exists, the counted calls wait
//   MOVE_FROM, MOVE_TO  a folder to rename, as soon as a manifest has been linked
//   FAKE_FILESYSTEM  the magic number that every filesystem is to have
//   FAKE_MEMINFO  a file to read in place of /proc/meminfo
//
// It also reports "syncfs" and the "scan" of a folder, which are not kinds that can be counted.
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>
#include <linux/fcntl.h>
#include <sys/types.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace {

const char* setting(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? "" : text;
}

int number(const char* name) { return static_cast<int>(std::strtol(setting(name), nullptr, 10)); }

/// Reports a call, and gives the descriptor's path.
std::array<char, 4096> report(const char* kind, int descriptor, const char* name = "") {
  std::array<char, 32> link{};
  std::array<char, 4096> path{};
  static_cast<void>(std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor));
  if (readlink(link.data(), path.data(), path.size() - 1) < 0) path[0] = '\0';
  dprintf(STDERR_FILENO, "shim: %s %s%s%s\n", kind, path.data(), *name == '\0' ? "" : "/", name);
  return path;
}

/// Whether this call is to fail, with `errno` set.
bool strikes(const char* kind, int descriptor, const char* name = "") {
  const auto path = report(kind, descriptor, name);
  if (std::strstr(setting("FAULT_KINDS"), kind) == nullptr) return false;
  if (std::strstr(path.data(), setting("FAULT_PATH")) == nullptr) return false;
  if (access(setting("STALL_WHILE"), F_OK) == 0) dprintf(STDERR_FILENO, "shim: stalled\n");
  while (access(setting("STALL_WHILE"), F_OK) == 0) usleep(10'000);
  static std::atomic<int> calls = 0;
  const int call = ++calls;
  if (call < number("FAULT_FIRST") || call > number("FAULT_LAST")) return false;
  dprintf(STDERR_FILENO, "shim: struck\n");
  if (number("FAULT_ERRNO") == 0) kill(getpid(), SIGKILL);
  errno = number("FAULT_ERRNO");
  return true;
}

template <class Result = int, class... Args>
Result pass_on(const char* function, Args... args) {
  return reinterpret_cast<Result (*)(Args...)>(dlsym(RTLD_NEXT, function))(args...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

int openat(int folder, const char* name, int flags, ...) {
  if (std::strcmp(name, "/proc/meminfo") == 0 && *setting("FAKE_MEMINFO") != '\0')
    name = setting("FAKE_MEMINFO");
  if ((flags & O_CREAT) == 0) return pass_on("openat", folder, name, flags);
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return strikes("create", folder, name) ? -1 : pass_on("openat", folder, name, flags, mode);
}

int mkdirat(int folder, const char* name, mode_t mode) {
  return strikes("create", folder, name) ? -1 : pass_on("mkdirat", folder, name, mode);
}

ssize_t writev(int file, const void* vectors, int count) {
  return strikes("write", file) ? -1 : pass_on<ssize_t>("writev", file, vectors, count);
}

int fsync(int file) { return strikes("sync", file) ? -1 : pass_on("fsync", file); }
int fdatasync(int file) { return strikes("sync", file) ? -1 : pass_on("fdatasync", file); }

int syncfs(int file) noexcept {
  report("syncfs", file);
  return strikes("sync", file) ? -1 : pass_on("syncfs", file);
}

int fstatfs(int file, struct statfs* info) noexcept {
  const int result = pass_on("fstatfs", file, info);
  if (number("FAKE_FILESYSTEM") != 0) info->f_type = number("FAKE_FILESYSTEM");
  return result;
}

void* fdopendir(int folder) {
  report("scan", folder);
  return pass_on<void*>("fdopendir", folder);
}

int sync_file_range(int file, off64_t from, off64_t length, unsigned flags) {
  constexpr unsigned kWaitBefore = 1;  // Only a call that waits reports an error.
  if ((flags & kWaitBefore) != 0 && strikes("sync", file)) return -1;
  return pass_on("sync_file_range", file, from, length, flags);
}

int fsetxattr(int file, const char* name, const void* value, size_t size, int flags) noexcept {
  return strikes("mark", file) ? -1 : pass_on("fsetxattr", file, name, value, size, flags);
}

int linkat(int from_folder, const char* from, int folder, const char* name, int flags) noexcept {
  if (strikes("link", folder, name)) return -1;
  const int linked = pass_on("linkat", from_folder, from, folder, name, flags);
  if (linked == 0 && std::strstr(name, ".manifest") != nullptr)
    static_cast<void>(std::rename(setting("MOVE_FROM"), setting("MOVE_TO")));
  return linked;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
