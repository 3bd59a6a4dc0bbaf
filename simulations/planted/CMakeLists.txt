# tiltyard-sim-planted: the simulator, with mutated copies of a few production files. Its own objects
# come first, so the linker never takes the originals out of the libraries.

set(planted_files "")

# Replaces the one occurrence of `original` in a copy of `file`. In `mutation`, PLANTED stands for
# whether this bug is switched on. Adds a test that `checker` catches it within `seeds`.
function(plant bug checker seeds file original mutation)
  if(NOT file IN_LIST planted_files)
    set(planted_files ${planted_files} ${file} PARENT_SCOPE)
    file(READ ${PROJECT_SOURCE_DIR}/${file} text_of_${file})
  endif()
  set(text "${text_of_${file}}")
  string(FIND "${text}" "${original}" first)
  string(FIND "${text}" "${original}" last REVERSE)
  if(first EQUAL -1 OR NOT first EQUAL last)
    string(APPEND text "#error \"bugs.cmake: the pattern of ${bug} must occur once in ${file}\"\n")
  else()
    string(REPLACE PLANTED "(::tiltyard::sim::planted_bug == \"${bug}\")" mutation "${mutation}")
    string(REPLACE "${original}" "${mutation}" text "${text}")
  endif()
  set(text_of_${file} "${text}" PARENT_SCOPE)
  add_test(NAME planted.${bug} COMMAND tiltyard-sim-planted ${bug} ${checker} ${seeds})
  set_tests_properties(planted.${bug} PROPERTIES LABELS long)
endfunction()

include(bugs.cmake)

tiltyard_program(tiltyard-sim-planted main.cpp)
target_link_libraries(tiltyard-sim-planted PRIVATE tiltyard_simulator ${CAF_CORE})
tiltyard_use_jemalloc(tiltyard-sim-planted)
foreach(file IN LISTS planted_files)
  set(original ${PROJECT_SOURCE_DIR}/${file})
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/${file})
  file(WRITE ${copy}.new "#include \"simulations/planted/planted.h\"\n// NOLINTBEGIN\n"
                         "${text_of_${file}}// NOLINTEND\n")
  file(COPY_FILE ${copy}.new ${copy} ONLY_IF_DIFFERENT)
  target_sources(tiltyard-sim-planted PRIVATE ${copy})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  # In a unity object the original would be linked along with its neighbours.
  set_source_files_properties(${original} TARGET_DIRECTORY tiltyard_core tiltyard
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endforeach()
