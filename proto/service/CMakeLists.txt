# The server's messages, apart from the rest so that the library needs no gRPC.
# By name, since pkg-config takes over ten seconds to answer all that CMake asks it about gRPC.
find_library(GRPC_CPP grpc++ REQUIRED)
find_library(GRPC_CORE grpc REQUIRED)
find_library(GRPC_RUNTIME gpr REQUIRED)

set(generated pb.h pb.cc)
list(TRANSFORM generated PREPEND ${CMAKE_CURRENT_BINARY_DIR}/tiltyard/service.)
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc -I. -I.. --cpp_out=${CMAKE_CURRENT_BINARY_DIR} tiltyard/service.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS tiltyard/service.proto)

add_library(tiltyard_service_proto STATIC ${generated})
target_include_directories(tiltyard_service_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tiltyard_service_proto
  PUBLIC tiltyard_proto ${GRPC_CPP} ${GRPC_CORE} ${GRPC_RUNTIME} absl::cord absl::synchronization)
