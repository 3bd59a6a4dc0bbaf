# Unity groups and precompiled headers for every target of tiltyard_configure(). It is included last,
# when the targets have all their sources.

# Most of the time that a file takes to compile goes on these. Nearly every file includes them
# anyway, and they seldom change. A header that few files need would hide a missing #include.
set(common_headers
  <algorithm> <chrono> <functional> <map> <memory> <optional> <set> <string> <vector>
  <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
  <tiltyard/log.pb.h> <tiltyard/transaction.pb.h>)

# A precompiled header serves only the flags that it was made with, so there is one for each kind of
# target: position-independent libraries, programs, and unoptimized tests.
function(tiltyard_share_headers target kind)
  set(owner tiltyard_${kind}_headers)
  set(folder ${PROJECT_BINARY_DIR}/CMakeFiles/${owner}.dir)
  if(NOT TARGET ${owner})
    file(CONFIGURE OUTPUT empty.cpp CONTENT "")
    add_library(${owner} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
    tiltyard_configure(${owner})
    set_target_properties(${owner} PROPERTIES UNITY_BUILD OFF)
    target_link_libraries(${owner} PRIVATE tiltyard_proto)
    target_precompile_headers(${owner} PRIVATE ${common_headers})
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
      # With the times of its files in it, a header from ccache would be stale in a new build folder.
      target_compile_options(${owner} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
      # Clang's header holds the checkout's path, so ccache hashes this file in its place. That loses
      # nothing, since ccache also hashes the text of all that went into the header.
      file(CONFIGURE OUTPUT ${folder}/cmake_pch.hxx.pch.sum CONTENT ${kind})
      target_include_directories(${owner} PRIVATE ${folder})
    endif()
    if(kind STREQUAL "library")
      set_target_properties(${owner} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    elseif(kind STREQUAL "test")
      target_compile_options(${owner} PRIVATE -O0 -DGTEST_HAS_PTHREAD=1)
      target_precompile_headers(${owner} PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
    endif()
  endif()
  target_precompile_headers(${target} REUSE_FROM ${owner})
  target_include_directories(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:${folder}>)
endfunction()

# One unity group for each folder, so that a new or changed file recompiles only its neighbours.
function(tiltyard_group_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(home ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
    # A file with options of its own matches no precompiled header.
    get_property(options SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(options)
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

get_property(targets GLOBAL PROPERTY TILTYARD_TARGETS)
foreach(target IN LISTS targets)
  tiltyard_group_by_folder(${target})
  get_target_property(options ${target} COMPILE_OPTIONS)
  get_target_property(is_library ${target} POSITION_INDEPENDENT_CODE)
  get_target_property(opted_out ${target} DISABLE_PRECOMPILE_HEADERS)
  if(NOT TILTYARD_PRECOMPILE_HEADERS OR opted_out)
    continue()
  elseif(-O0 IN_LIST options)
    tiltyard_share_headers(${target} test)
  elseif(is_library)
    tiltyard_share_headers(${target} library)
  else()
    tiltyard_share_headers(${target} program)
  endif()
endforeach()
