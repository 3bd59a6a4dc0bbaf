// One HTTP exchange, as libcurl carries it out.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include <curl/curl.h>

#include "io/store/s3/http.h"

namespace tiltyard::io::s3 {

class Transfer {
 public:
  explicit Transfer(HttpRequest request);
  // It can be neither copied nor moved, because libcurl holds its address.
  Transfer(const Transfer&) = delete;
  Transfer(Transfer&&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  Transfer& operator=(Transfer&&) = delete;
  ~Transfer() = default;

  /// Ready to be added to a multi handle. Null if libcurl could not set it up.
  CURL* handle() const { return handle_.get(); }
  HttpReply finish(CURLcode result);

 private:
  bool configure();
  bool configure_transport() const;
  bool add_headers();

  static int on_send(void* self, char* /*peer*/, char* /*own*/, int /*peer_port*/,
                     int /*own_port*/);
  static std::size_t on_upload(char* into, std::size_t /*one*/, std::size_t room, void* self);
  static int on_rewind(void* self, curl_off_t offset, int origin);
  static std::size_t on_download(char* bytes, std::size_t /*one*/, std::size_t count, void* self);

  HttpRequest request_;
  HttpReply reply_;
  /// How far the upload has come.
  std::size_t piece_ = 0;
  std::size_t offset_ = 0;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace tiltyard::io::s3
