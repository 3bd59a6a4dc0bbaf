# `tiltyard serve`: more sources of the program in ../cli.
if(NOT TILTYARD_BUILD_SERVER)
  target_sources(tiltyard_cli PRIVATE left_out.cpp)
  return()
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/proto/service ${PROJECT_BINARY_DIR}/proto/service)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

tiltyard_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
list(FILTER sources EXCLUDE REGEX /left_out.cpp$)
add_library(tiltyard_server OBJECT ${sources})
tiltyard_configure(tiltyard_server)
target_link_libraries(tiltyard_server
  PRIVATE tiltyard tiltyard_service_proto prometheus-cpp::pull spdlog::spdlog OpenSSL::Crypto)
target_link_libraries(tiltyard_cli PRIVATE tiltyard_server)
