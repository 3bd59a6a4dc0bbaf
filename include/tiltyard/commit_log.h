// The frames and segments that the commit log is stored in. docs/log-format.md has the layout.
//
// Nothing here knows what a record means. To read a table's transactions, use tiltyard/feed.h.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

namespace tiltyard {

/// The layout that is written. Version 0, which has no epoch, can only be read.
inline constexpr std::uint8_t kFrameVersion = 1;

/// Offsets from `first` up to, but not including, `end`.
struct OffsetRange {
  bool contains(std::uint64_t offset) const { return first <= offset && offset < end; }

  std::uint64_t first = 0;
  std::uint64_t end = 0;

  friend bool operator==(const OffsetRange&, const OffsetRange&) = default;
};

/// Splits a frame's records, which have no delimiters. Each call is given the frame's version and
/// the record's offset, and must take exactly one record off the front of `bytes`.
template <class Type>
concept Decoder =
    requires(Type& decoder, std::uint8_t version, std::uint64_t offset, std::string_view& bytes) {
      {
        decoder.decode_record(version, offset, bytes)
      } -> std::same_as<absl::StatusOr<typename Type::Record>>;
      { decoder.skip_record(version, offset, bytes) } -> std::same_as<absl::Status>;
    };

template <Decoder RecordDecoder>
class Transactions;

/// One frame: `n` records at consecutive offsets, which are in the log all together or not at all.
struct Commit {
  /// The bytes that a frame adds to its records, checksum included.
  static constexpr std::size_t kFramingLen = 26;
  static constexpr std::size_t kChecksumLen = 4;
  /// CRC-32C, as a segment's header names it.
  static constexpr std::uint8_t kChecksumAlgorithm = 0;
  static constexpr std::uint64_t kDefaultEpoch = 0;

  /// Takes one frame off the front of `input`, or else leaves `input` as it is. Gives nothing if
  /// less than a frame's header is left, or the header is all zeros. A frame that is cut short is
  /// OutOfRange, and one with a wrong checksum is DataLoss: see `is_checksum_mismatch`.
  static absl::StatusOr<std::optional<Commit>> decode(std::string_view& input,
                                                      std::uint8_t version = kFrameVersion);
  /// Appends the frame to `out`, and returns its CRC-32C. Refuses a commit that could not be read
  /// back: one with no records, with 4 GiB of them, or whose offsets overflow.
  absl::StatusOr<std::uint32_t> write(std::string& out) const;

  OffsetRange tx_range() const { return {min_tx_offset, min_tx_offset + n}; }
  std::size_t encoded_len() const { return kFramingLen + records.size(); }

  /// The records at `from_offset` and after, each decoded when it is reached. Earlier ones are
  /// skipped. The range owns the records and the decoder.
  template <Decoder RecordDecoder>
  Transactions<RecordDecoder> into_transactions(std::uint8_t version, std::uint64_t from_offset,
                                                RecordDecoder decoder) && {
    return {std::move(*this), version, from_offset, std::move(decoder)};
  }
  template <Decoder RecordDecoder>
  Transactions<RecordDecoder> into_transactions(std::uint8_t version, std::uint64_t from_offset,
                                                RecordDecoder decoder) const& {
    return {*this, version, from_offset, std::move(decoder)};
  }

  /// An object with the four members, `records` in hex.
  std::string to_json() const;
  static absl::StatusOr<Commit> from_json(std::string_view json);

  /// The offset of the first record, counted from 0 over the whole log.
  std::uint64_t min_tx_offset = 0;
  std::uint64_t epoch = kDefaultEpoch;
  std::uint16_t n = 0;
  std::string records;

  friend bool operator==(const Commit&, const Commit&) = default;
};

/// A commit that was read, with the checksum that it passed.
struct StoredCommit : Commit {
  /// Does the same as `Commit::decode`, and also keeps the frame's checksum.
  static absl::StatusOr<std::optional<StoredCommit>> decode(std::string_view& input,
                                                            std::uint8_t version = kFrameVersion);

  std::string to_json() const;
  /// Refuses JSON whose checksum does not match the commit in any version of the frame layout.
  static absl::StatusOr<StoredCommit> from_json(std::string_view json);

  std::uint32_t checksum = 0;

  friend bool operator==(const StoredCommit&, const StoredCommit&) = default;
};

/// A frame without its records.
struct Metadata {
  static Metadata of(const Commit& commit);
  static Metadata of(const StoredCommit& commit);

  std::string to_json() const;
  static absl::StatusOr<Metadata> from_json(std::string_view json);

  OffsetRange tx_range;
  /// The commit's `encoded_len()`.
  std::uint64_t size_in_bytes = 0;
  std::uint64_t epoch = 0;
  std::uint32_t checksum = 0;

  friend bool operator==(const Metadata&, const Metadata&) = default;
};

/// Whether `decode` failed because a frame's checksum is wrong.
bool is_checksum_mismatch(const absl::Status& status);

std::ostream& operator<<(std::ostream& out, const OffsetRange& range);
std::ostream& operator<<(std::ostream& out, const Commit& commit);
std::ostream& operator<<(std::ostream& out, const StoredCommit& commit);
std::ostream& operator<<(std::ostream& out, const Metadata& metadata);

/// Bytes at the end of a segment that do not form a frame, and are not followed by a sound one.
struct TornTail {
  std::size_t position = 0;
  std::size_t size = 0;

  friend bool operator==(const TornTail&, const TornTail&) = default;
};

/// Reads the frames of a segment, whose bytes must outlive it.
class SegmentReader {
 public:
  /// Checks the segment's header.
  static absl::StatusOr<SegmentReader> open(std::string_view bytes);

  /// The next frame, or nothing at the end. A frame that repeats the one before is skipped. The
  /// error is DataLoss, and gives the position, if a bad frame is followed by a sound one, if
  /// offsets are not consecutive, or if the epoch decreases.
  absl::StatusOr<std::optional<StoredCommit>> next();

  /// The version of the frame layout that this segment uses.
  std::uint8_t version() const { return version_; }
  /// Where the next frame starts.
  std::size_t position() const { return position_; }
  /// Set once `next` has given nothing, unless the segment ends with a frame or in zeros.
  const std::optional<TornTail>& torn_tail() const { return torn_tail_; }

 private:
  SegmentReader(std::string_view bytes, std::uint8_t version);

  absl::Status end_at_bad_frame(const absl::Status& fault);

  std::string_view bytes_;
  std::uint8_t version_;
  std::size_t position_;
  std::optional<Metadata> previous_;
  std::optional<TornTail> torn_tail_;
};

/// What `Commit::into_transactions` gives: a range that can be walked once. It ends after an
/// error, because the next record's start is then unknown.
template <Decoder RecordDecoder>
class Transactions {
 public:
  struct Transaction {
    std::uint64_t offset = 0;
    typename RecordDecoder::Record txdata;

    friend bool operator==(const Transaction&, const Transaction&) = default;
  };
  using Item = absl::StatusOr<Transaction>;

  class Iterator {
   public:
    // NOLINTBEGIN(readability-identifier-naming): the standard library's names.
    using value_type = Item;
    using difference_type = std::ptrdiff_t;
    // NOLINTEND(readability-identifier-naming)

    explicit Iterator(Transactions& range) : range_(&range) {}

    Item& operator*() const { return range_->current_.value(); }
    Iterator& operator++() {
      range_->current_ = range_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !range_->current_; }

   private:
    Transactions* range_;
  };

  Iterator begin() { return ++Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

  /// The next item, or nothing at the end.
  std::optional<Item> next() {
    while (taken_ < commit_.n) {
      const std::uint64_t offset = commit_.min_tx_offset + taken_++;
      std::string_view rest = std::string_view(commit_.records).substr(position_);
      if (offset < from_offset_) {
        if (auto skipped = decoder_.skip_record(version_, offset, rest); !skipped.ok()) {
          return fail(std::move(skipped));
        }
        position_ = commit_.records.size() - rest.size();
        continue;
      }
      auto record = decoder_.decode_record(version_, offset, rest);
      if (!record.ok()) return fail(std::move(record).status());
      position_ = commit_.records.size() - rest.size();
      return Item(Transaction{offset, *std::move(record)});
    }
    return std::nullopt;
  }

 private:
  friend Commit;

  Transactions(Commit commit, std::uint8_t version, std::uint64_t from_offset,
               RecordDecoder decoder)
      : commit_(std::move(commit)),
        version_(version),
        from_offset_(from_offset),
        decoder_(std::move(decoder)) {}

  Item fail(absl::Status status) {
    taken_ = commit_.n;
    return status;
  }

  Commit commit_;
  std::uint8_t version_;
  std::uint64_t from_offset_;
  RecordDecoder decoder_;
  std::size_t taken_ = 0;
  std::size_t position_ = 0;
  std::optional<Item> current_;
};

}  // namespace tiltyard
