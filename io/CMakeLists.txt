tiltyard_library(tiltyard_io store)
target_sources(tiltyard_io PRIVATE clock.cpp)
target_link_libraries(tiltyard_io
  PUBLIC absl::statusor absl::str_format absl::strings absl::time Threads::Threads
  PRIVATE CURL::libcurl OpenSSL::Crypto pugixml::pugixml)
