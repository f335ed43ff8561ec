#pragma once

// With SEPSET_ZLIB defined in the whole program, and zlib linked, files whose names end in .gz are compressed.
#if defined(SEPSET_ZLIB)

#include <zlib.h>

#include <array>
#include <filesystem>
#include <streambuf>
#include <utility>

#include "sepset/core/error.hpp"

namespace sepset::io {

/// Reads or writes one gzip file.
class GzipBuffer : public std::streambuf {
 public:
  GzipBuffer(const std::filesystem::path& path, const char* mode)
      : path_(path.string()), file_(gzopen(path_.c_str(), mode)) {}
  GzipBuffer(const GzipBuffer&) = delete;
  GzipBuffer& operator=(const GzipBuffer&) = delete;
  ~GzipBuffer() override { close(); }

  [[nodiscard]] bool is_open() const noexcept { return file_ != nullptr; }
  bool close() noexcept { return is_open() && gzclose(std::exchange(file_, nullptr)) == Z_OK; }

 protected:
  int_type underflow() override {
    const int count = gzread(file_, block_.data(), block_size);
    // A file that is cut short reads as one that ends, but leaves an error behind.
    int error = Z_OK;
    gzerror(file_, &error);
    if (error != Z_OK)
      detail::fail<FileError>({"cannot read ", path_, ": its compressed data is damaged or cut short"});
    setg(block_.data(), block_.data(), block_.data() + count);
    return count > 0 ? traits_type::to_int_type(block_[0]) : traits_type::eof();
  }

  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    return static_cast<std::streamsize>(gzfwrite(bytes, 1, static_cast<std::size_t>(count), file_));
  }
  int_type overflow(int_type byte) override { return byte == traits_type::eof() ? 0 : gzputc(file_, byte); }

 private:
  static constexpr unsigned block_size = 1U << 16U;

  std::string path_;
  gzFile file_;
  std::array<char, block_size> block_{};
};

}  // namespace sepset::io

#endif
