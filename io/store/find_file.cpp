#include "io/store/find_file.h"

#include <filesystem>
#include <future>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "core/base/status.h"
#include "io/store/location.h"
#include "io/store/s3/client.h"

namespace tiltyard::io {
namespace {

using FoundFile = absl::StatusOr<std::optional<std::string>>;

constexpr std::uint64_t kMaxFoundPageBytes = 16 << 20;
/// At a thousand keys each, this is more than any table has.
constexpr int kMaxPagesSearched = 1 << 20;

FoundFile find_local_file(const std::filesystem::path& root, const PathFilter& wanted) {
  for (std::vector<std::filesystem::path> folders = {root}; !folders.empty();) {
    const std::filesystem::path folder = std::move(folders.back());
    folders.pop_back();
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code gone;
      if (std::filesystem::is_directory(entry->symlink_status(gone))) {
        folders.push_back(entry->path());
      } else if (std::string path = entry->path().lexically_relative(root); wanted(path)) {
        return path;
      }
    }
    if (error && error != std::errc::no_such_file_or_directory &&
        error != std::errc::not_a_directory) {
      return absl::UnavailableError(folder.string() + ": " + error.message());
    }
  }
  return std::nullopt;
}

FoundFile find_object(s3::Client& client, const s3::Object& prefix, const PathFilter& wanted) {
  s3::Query query = {{"list-type", "2"}, {"prefix", prefix.key}, {"encoding-type", "url"}};
  for (int pages = 0; pages < kMaxPagesSearched; ++pages) {
    const auto answer = std::make_shared<std::promise<absl::StatusOr<s3::HttpReply>>>();
    auto answered = answer->get_future();
    client.call(
        {.method = "GET", .object = prefix, .query = query, .max_reply_bytes = kMaxFoundPageBytes},
        [answer](absl::StatusOr<s3::HttpReply> reply) { answer->set_value(std::move(reply)); });
    ASSIGN_OR_RETURN(const s3::HttpReply reply, answered.get());
    ASSIGN_OR_RETURN(const s3::Page page, s3::parse_page(reply.body));
    for (const Entry& entry : page.entries) {
      if (entry.name.starts_with(prefix.key) && wanted(entry.name.substr(prefix.key.size())))
        return entry.name.substr(prefix.key.size());
    }
    if (page.token.empty()) return std::nullopt;
    if (std::exchange(query["continuation-token"], page.token) == page.token) break;
  }
  return absl::UnavailableError(prefix.uri() + ": the listing does not end");
}

FoundFile find_on_s3(const std::string& uri, const std::map<std::string, std::string>& given,
                     const PathFilter& wanted) {
  const std::string rest = uri.substr(std::string_view("s3://").size()) + "/";
  s3::Object prefix{.bucket = rest.substr(0, rest.find('/'))};
  ASSIGN_OR_RETURN(prefix.key, percent_decode(rest.substr(prefix.bucket.size() + 1)));
  ASSIGN_OR_RETURN(const s3::Options options, s3::normalize(given));
  ASSIGN_OR_RETURN(s3::Settings settings, s3::make_settings(options, s3::process_variable));
  s3::CredentialSource credentials = [] { return s3::Credentials(); };
  if (settings.signs) {
    ASSIGN_OR_RETURN(credentials, s3::find_credentials(options, {}, s3::process_variable));
  }
  ASSIGN_OR_RETURN(const auto loop, s3::HttpLoop::start());
  const auto pool = std::make_shared<ThreadPool>(1);
  const absl::Cleanup end_threads = [&] {
    loop->stop();
    pool->stop();
  };
  const auto client = std::make_shared<s3::Client>(std::move(settings), std::move(credentials),
                                                   s3::Threads{loop, pool, pool});
  return find_object(*client, prefix, wanted);
}

}  // namespace

FoundFile find_file(std::string_view location, const std::map<std::string, std::string>& settings,
                    const PathFilter& wanted) {
  ASSIGN_OR_RETURN(const std::string root, canonical_location(location));
  return scheme_of(root) == "s3" ? find_on_s3(root, settings, wanted)
                                 : find_local_file(root, wanted);
}

}  // namespace tiltyard::io
