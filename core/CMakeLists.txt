tiltyard_library(tiltyard_core .)
# It has no coroutines for the vectorizer to miscompile, and the codec's loops gain much from it.
target_compile_options(tiltyard_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize>)
target_include_directories(tiltyard_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_source_files_properties(base/release.cpp PROPERTIES
  COMPILE_DEFINITIONS TILTYARD_RELEASE="${PROJECT_VERSION}"
  SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(tiltyard_core
  PUBLIC tiltyard_proto absl::statusor absl::str_format absl::strings absl::btree
         absl::flat_hash_map absl::flat_hash_set absl::time
  PRIVATE roaring::roaring zstd::libzstd_shared PkgConfig::ISAL PkgConfig::LZ4 PkgConfig::XXHASH
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(tiltyard_core SYSTEM PRIVATE ${UTF8_HEADERS})
