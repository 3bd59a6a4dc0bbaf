# What earlier releases stored, and the programs written against them, with today's code.
if(NOT TILTYARD_BUILD_SERVER)
  return()
endif()

# Each release's quick_start.cpp is the program bin/quick_start_RELEASE. It is built as an embedder
# would build it, so it sees only the public headers and gets none of our warnings or linters.
file(GLOB releases CONFIGURE_DEPENDS releases/*)
foreach(folder IN LISTS releases)
  cmake_path(GET folder FILENAME release)
  set(unpacked ${CMAKE_CURRENT_BINARY_DIR}/${release})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/programs.tar.gz)
  file(ARCHIVE_EXTRACT INPUT ${folder}/programs.tar.gz DESTINATION ${unpacked}
       PATTERNS examples/quick_start.cpp)
  add_executable(quick_start_${release} ${unpacked}/examples/quick_start.cpp)
  target_link_libraries(quick_start_${release} PRIVATE tiltyard::tiltyard)
  set_target_properties(quick_start_${release} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
    EXPORT_COMPILE_COMMANDS OFF
    UNITY_BUILD OFF)
endforeach()

# They share the harness of python/tests, which that project's settings put on the path.
foreach(name tables programs)
  add_test(NAME compatibility_${name}
           COMMAND sh -c [[exec "${TILTYARD_PEERS:-build/peers}/py/bin/python" -m pytest -q "$@"]] sh
                   -c python/pyproject.toml ${CMAKE_CURRENT_SOURCE_DIR}/test_released_${name}.py
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(compatibility_${name} PROPERTIES
    LABELS peers
    ENVIRONMENT TILTYARD=${PROJECT_BINARY_DIR}/bin/tiltyard)
endforeach()
