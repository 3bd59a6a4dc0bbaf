tiltyard_sources(sources kernel storage stock model workload world)
add_library(tiltyard_simulator STATIC simulator.cpp ${sources})
tiltyard_configure(tiltyard_simulator)
target_link_libraries(tiltyard_simulator
  PUBLIC tiltyard tiltyard_io
  PRIVATE ${CAF_CORE} roaring::roaring nlohmann_json::nlohmann_json)

tiltyard_program(tiltyard-sim main.cpp)
target_link_libraries(tiltyard-sim PRIVATE tiltyard_simulator)
add_dependencies(quick_tests tiltyard-sim)

# Sanitizers need their own allocator, and are too slow to hunt planted bugs.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  # A quarter of the simulator's time goes on glibc's allocator.
  find_library(MIMALLOC mimalloc REQUIRED)
  target_link_libraries(tiltyard-sim PRIVATE ${MIMALLOC})
  add_subdirectory(planted)
endif()

add_test(NAME simulation COMMAND tiltyard-sim --seed 1 --runs 2000 --coverage)
set_tests_properties(simulation PROPERTIES LABELS long)
add_test(NAME simulation.replay
  COMMAND ${CMAKE_COMMAND} -DSIMULATOR=$<TARGET_FILE:tiltyard-sim> -P
          ${CMAKE_CURRENT_SOURCE_DIR}/replay_test.cmake)
