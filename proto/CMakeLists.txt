file(GLOB definitions CONFIGURE_DEPENDS tiltyard/*.proto)
add_library(tiltyard_proto STATIC ${definitions})
protobuf_generate(TARGET tiltyard_proto IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
# The generated files cannot be joined: their static names clash.
set_target_properties(tiltyard_proto PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
target_compile_features(tiltyard_proto PUBLIC cxx_std_20)
target_include_directories(tiltyard_proto SYSTEM PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(tiltyard_proto PUBLIC protobuf::libprotobuf)
