# Helpers that give every target the same settings.

# CMake's own options name a precompiled header's source by a full path, which would keep checkouts
# from sharing objects in ccache. These find it on the include path, which build_speed.cmake extends.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH
      -Xclang -include-pch -Xclang <PCH_FILE> -Xclang -include -Xclang cmake_pch.hxx)
endif()

function(tiltyard_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  # Designated initializers that leave members at their defaults are the house style.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
  # In a unity build GCC takes each source for a header, and warns of every lambda in a coroutine.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # GCC 12.2's vectorizer miscompiles coroutines: it made one return a vector of garbage.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-vectorize>)
  # GCC 14 takes the value in a StatusOr for uninitialized, once that lies in a coroutine's frame.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 14)
    target_compile_options(${target} PRIVATE -Wno-maybe-uninitialized)
  endif()
  # GCC spends a seventh of its time collecting its own garbage, to save about 100 MiB.
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)
  endif()
  # With the checkout's path in __FILE__, no other checkout could use the objects in ccache.
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  set_property(GLOBAL APPEND PROPERTY TILTYARD_TARGETS ${target})
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    COMPILE_WARNING_AS_ERROR ${TILTYARD_WARNINGS_AS_ERRORS})
endfunction()

# Sets `variable` to every .cpp file under the given folders.
function(tiltyard_sources variable)
  foreach(folder IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH folder)
    cmake_path(APPEND folder *.cpp OUTPUT_VARIABLE pattern)
    cmake_path(NORMAL_PATH pattern)
    list(APPEND patterns ${pattern})
  endforeach()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# A static library of every .cpp file under the given folders.
function(tiltyard_library target)
  tiltyard_sources(sources ${ARGN})
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  tiltyard_configure(${target})
endfunction()

# A program in bin/, from the given sources.
function(tiltyard_program target)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  tiltyard_configure(${target})
endfunction()

# glibc's allocator is slow with memory that one thread takes and another frees, and keeps more of it
# the longer a process runs. Sanitizers need their own. The library leaves the choice to its embedder.
function(tiltyard_use_jemalloc program)
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
    find_library(JEMALLOC jemalloc REQUIRED)
    target_link_libraries(${program} PRIVATE ${JEMALLOC})
    target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/tools/allocator/jemalloc_options.cpp)
  endif()
endfunction()
