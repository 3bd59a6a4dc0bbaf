tiltyard_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
list(FILTER sources EXCLUDE REGEX /probe/[^/]+$)
add_library(tiltyard_bench STATIC ${sources})
tiltyard_configure(tiltyard_bench)
target_link_libraries(tiltyard_bench PUBLIC tiltyard_sample_table tiltyard_tools_common absl::cleanup)

if(TILTYARD_BUILD_TESTS)
  add_subdirectory(probe)
endif()
