# Tests against stock Lance. Each *.test.mjs file here is one, for Node's test runner, and each
# drivers/NAME.cpp is a program that they can run. They have the label `peers`.

function(tiltyard_peer_test name)
  add_test(NAME ${name} COMMAND node ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS peers
    ENVIRONMENT TILTYARD=${PROJECT_BINARY_DIR}/bin/tiltyard)
endfunction()

file(GLOB drivers CONFIGURE_DEPENDS drivers/*.cpp)
foreach(source IN LISTS drivers)
  cmake_path(GET source STEM name)
  tiltyard_program(interop_${name} ${source})
  target_link_libraries(interop_${name} PRIVATE tiltyard_sample_table)
endforeach()

add_library(fault_shim MODULE support/fault_shim.cpp)
set_target_properties(fault_shim PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  DISABLE_PRECOMPILE_HEADERS ON)
tiltyard_configure(fault_shim)

file(GLOB scripts CONFIGURE_DEPENDS *.test.mjs)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  tiltyard_peer_test(interop_${name} --test ${script})
endforeach()

# In parts, so that cases run side by side.
set(parts 4)
foreach(part RANGE 1 ${parts})
  tiltyard_peer_test(conformance_${part}
    ${PROJECT_SOURCE_DIR}/tests/conformance/run.mjs --part ${part}/${parts})
endforeach()
