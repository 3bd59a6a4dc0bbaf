#include "core/columns/compression.h"

#include <limits>
#include <memory>
#include <new>

#include <lz4.h>
#include <lz4frame.h>
#include <zstd.h>

#include "core/base/bytes.h"

namespace tiltyard::core {
namespace {

bool fill_from_lz4_frame(std::string_view frame, std::string& out) {
  LZ4F_dctx* raw = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&raw, LZ4F_VERSION)) != 0)
    throw std::bad_alloc();
  const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context(
      raw, LZ4F_freeDecompressionContext);
  std::size_t written = out.size();
  std::size_t read = frame.size();
  return LZ4F_decompress(raw, out.data(), &written, frame.data(), &read, nullptr) == 0 &&
         written == out.size();
}

bool fill_from(Codec codec, std::string_view bytes, std::string& out) {
  // In one call the output is zstd's window, so a frame cannot make it allocate a larger one.
  if (codec == Codec::kZstd)
    return ZSTD_decompress(out.data(), out.size(), bytes.data(), bytes.size()) == out.size();
  if (codec == Codec::kLz4Frame) return fill_from_lz4_frame(bytes, out);
  constexpr std::size_t kMostForLz4 = std::numeric_limits<int>::max();
  return bytes.size() <= kMostForLz4 && out.size() <= kMostForLz4 &&
         LZ4_decompress_safe(bytes.data(), out.data(), static_cast<int>(bytes.size()),
                             static_cast<int>(out.size())) == static_cast<int>(out.size());
}

}  // namespace

std::string compress_with_zstd(std::string_view bytes) {
  constexpr int kLevel = 1;
  std::string out;
  append_integer<std::uint64_t>(out, bytes.size());
  const std::size_t start = out.size();
  out.resize(start + ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compress(&out[start], out.size() - start, bytes.data(), bytes.size(), kLevel);
  // With that much room, only its own memory can run out.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  out.resize(start + size);
  return out;
}

absl::StatusOr<std::string> decompress(Codec codec, std::string_view bytes, std::uint64_t size,
                                       ByteBudget& budget) {
  RETURN_IF_ERROR(budget.take(size));
  std::string out(size, '\0');
  if (size == 0 || fill_from(codec, bytes, out)) return out;
  return corrupt("a buffer does not decompress to the %d bytes that it should", size);
}

}  // namespace tiltyard::core
