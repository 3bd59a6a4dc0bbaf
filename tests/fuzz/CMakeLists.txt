add_library(tiltyard_fuzz_targets STATIC
  column_targets.cpp commit_target.cpp random_input.cpp targets.cpp)
tiltyard_configure(tiltyard_fuzz_targets)
target_link_libraries(tiltyard_fuzz_targets PUBLIC tiltyard_core tiltyard_io zstd::libzstd_shared)

option(TILTYARD_BUILD_FUZZER "Build tiltyard-fuzz, which needs Clang and a sanitizer" OFF)
if(TILTYARD_BUILD_FUZZER)
  # Edge counters only: the tests share these libraries, and tracing comparisons would slow them.
  foreach(target tiltyard_core tiltyard_io)
    target_compile_options(${target} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
  tiltyard_program(tiltyard-fuzz fuzzer.cpp)
  target_link_libraries(tiltyard-fuzz PRIVATE tiltyard_fuzz_targets)
  target_link_options(tiltyard-fuzz PRIVATE -fsanitize=fuzzer)
endif()
