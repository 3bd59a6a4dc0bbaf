# An embedder's project. .ci/check-package builds a copy of it outside the checkout.
cmake_minimum_required(VERSION 3.25)
project(embedder LANGUAGES CXX)

if(DEFINED GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tiltyard GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(tiltyard)
else()
  find_package(tiltyard 0.1 REQUIRED COMPONENTS testing)
endif()

foreach(example counter_service quick_start)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE tiltyard::tiltyard)
endforeach()

find_package(GTest REQUIRED)
add_executable(ingest_test EXCLUDE_FROM_ALL ingest_test.cpp)
target_link_libraries(ingest_test PRIVATE tiltyard::testing GTest::gtest_main)
