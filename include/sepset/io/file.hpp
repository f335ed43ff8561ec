#pragma once

#include <boost/locale/utf.hpp>
#include <cerrno>
#include <concepts>
#include <filesystem>
#include <fstream>
#include <istream>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "sepset/core/index.hpp"
#include "sepset/core/nearest_name.hpp"
#include "sepset/io/gzip.hpp"

namespace sepset::io {

inline bool is_compressed(const std::filesystem::path& path) {
  return detail::same_letters(path.extension().string(), ".gz");
}

/// The extension before any `.gz`.
inline std::string extension_of(const std::filesystem::path& path) {
  return (is_compressed(path) ? path.stem() : path).extension().string();
}

/// A file's bytes, through zlib if `is_packed`.
class FileStream : public std::iostream {
 public:
  FileStream(const std::filesystem::path& path, std::ios::openmode mode, bool is_packed)
      : std::iostream(nullptr) {
    if (!is_packed) {
      if (plain_.open(path, mode | std::ios::binary) != nullptr) rdbuf(&plain_);
      return;
    }
#if defined(SEPSET_ZLIB)
    packed_ = std::make_unique<GzipBuffer>(path, mode == std::ios::in ? "rb" : "wb");
    if (packed_->is_open()) rdbuf(packed_.get());
#else
    detail::fail<FileError>({"a .gz file takes a program that defines SEPSET_ZLIB and links zlib"});
#endif
  }

  /// For reading. Throws `FileError`.
  explicit FileStream(const std::filesystem::path& path) : FileStream(path, std::ios::in, is_compressed(path)) {
    if (fail())
      detail::fail<FileError>({"cannot read ", path.string(), ": ", std::generic_category().message(errno)});
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored))
      detail::fail<FileError>({"cannot read ", path.string(), ": it is a directory"});
    if (is_compressed(path)) exceptions(std::ios::badbit);
  }

  /// Says whether everything was written.
  bool finish() {
#if defined(SEPSET_ZLIB)
    if (packed_) return packed_->close() && !fail();
#endif
    return plain_.close() != nullptr && !fail();
  }

 private:
  std::filebuf plain_;
#if defined(SEPSET_ZLIB)
  std::unique_ptr<GzipBuffer> packed_;
#endif
};

/// Appends up to `count` bytes and says whether there were any.
inline bool read_more(std::istream& in, std::string& text, std::size_t count, std::string_view source) {
  const std::size_t size = text.size();
  text.resize(size + count);
  in.read(text.data() + size, static_cast<std::streamsize>(count));
  if (in.bad()) detail::fail<FileError>({"cannot read ", source, " to its end"});
  text.resize(size + static_cast<std::size_t>(in.gcount()));
  return text.size() > size;
}

/// A text that is held whole may have so many bytes, once unpacked.
inline constexpr std::size_t max_text_bytes = std::size_t{1} << 30U;

/// `known_size` is at most the stream's.
inline std::string read_all(std::istream& in, std::string_view source, std::size_t known_size = 0,
                            std::size_t limit = max_text_bytes) {
  std::string text;
  if (known_size <= limit) text.reserve(known_size + (1U << 17U));
  while (std::max(known_size, text.size()) <= limit) {
    if (!read_more(in, text, 1U << 16U, source)) return text;
  }
  detail::fail<FileError>({source, ": the file is over the limit of ", limit, " bytes"});
}

inline std::string read_file(const std::filesystem::path& path) {
  FileStream in{path};
  std::error_code no_size;
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  // Whatever the library stored must open again.
  const bool is_own = detail::same_letters(extension_of(path), ".sepset");
  return read_all(in, path.string(), no_size ? 0 : static_cast<std::size_t>(size),
                  is_own ? dynamic : max_text_bytes);
}

/// The length of a UTF-8 byte-order mark. Throws `FileError` for bytes that are not text in such an encoding.
inline std::size_t text_start(std::string_view bytes, std::string_view source) {
  if (bytes.substr(0, 1024).find('\0') != std::string_view::npos) {
    detail::fail<FileError>({source,
                             ":1:1: this is not UTF-8 text; end its name in .gz if it is compressed, or save "
                             "it as UTF-8 text if it is UTF-16 or a workbook"});
  }
  return bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
}

using Utf8 = boost::locale::utf::utf_traits<char>;

inline bool is_utf8(std::string_view text) {
  for (auto next = text.begin(); next != text.end();) {
    if (!boost::locale::utf::is_valid_codepoint(Utf8::decode(next, text.end()))) return false;
  }
  return true;
}

/// Writes beside the file and renames, so that a failed or interrupted write leaves the old file whole.
template <std::invocable<std::ostream&> Write>
void replace_file(const std::filesystem::path& path, const Write& write) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  const fs::path target = fs::is_regular_file(old) ? fs::canonical(path, error) : path;
  // A device or a pipe is written as it is: renaming would replace it.
  const bool in_place = fs::exists(old) && !fs::is_regular_file(old);
  fs::path draft = target;
  if (!in_place)
    draft.concat(".")
        .concat(std::to_string(
            static_cast<unsigned long long>(fs::file_time_type::clock::now().time_since_epoch().count())))
        .concat(".part");

  FileStream out{draft, std::ios::out, is_compressed(path)};
  if (fs::is_regular_file(old)) fs::permissions(draft, old.permissions(), error);
  try {
    if (out) write(out);
  } catch (...) {
    if (!in_place) fs::remove(draft, error);
    throw;
  }
  error = out.finish() ? std::error_code{} : std::error_code{errno == 0 ? EIO : errno, std::generic_category()};
  if (!error && !in_place) fs::rename(draft, target, error);
  if (!error) return;
  const std::string cause = error.message();
  if (!in_place) fs::remove(draft, error);
  detail::fail<FileError>({"cannot write ", path.string(), ": ", cause});
}

}  // namespace sepset::io
