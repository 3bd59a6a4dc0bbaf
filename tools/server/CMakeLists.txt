add_subdirectory(${PROJECT_SOURCE_DIR}/proto/service ${PROJECT_BINARY_DIR}/proto/service)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)

tiltyard_library(tiltyard_server .)
target_link_libraries(tiltyard_server
  PUBLIC tiltyard
  PRIVATE tiltyard_tools_common tiltyard_service_proto prometheus-cpp::pull spdlog::spdlog
          OpenSSL::Crypto OpenSSL::SSL)
