add_subdirectory(${PROJECT_SOURCE_DIR}/proto/service ${PROJECT_BINARY_DIR}/proto/service)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
# It is only headers, and Debian ships no CMake package for it.
find_path(ASIO_HEADERS asio/io_context.hpp REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)

tiltyard_library(tiltyard_server .)
target_include_directories(tiltyard_server SYSTEM PRIVATE ${ASIO_HEADERS})
target_link_libraries(tiltyard_server
  PUBLIC tiltyard
  PRIVATE tiltyard_tools_common tiltyard_service_proto prometheus-cpp::pull spdlog::spdlog
          OpenSSL::Crypto OpenSSL::SSL)
