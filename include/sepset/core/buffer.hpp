#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "sepset/core/huge_pages.hpp"

namespace sepset::detail {

/// Storage aligned to a cache line whatever the compiler flags, and left uninitialised for plain numbers.
template <typename T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() { release(); }

  [[nodiscard]] T* data() noexcept { return data_; }
  [[nodiscard]] const T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Makes room for `size` entries. Growing discards the contents, so that old and new never coexist.
  void make_room(std::size_t size) {
    if (size <= size_) return;
    release();
    void* memory = ::operator new(size * sizeof(T), alignment(size));
    advise_huge_pages(memory, size * sizeof(T));
    std::uninitialized_default_construct_n(static_cast<T*>(memory), size);
    data_ = static_cast<T*>(memory);
    size_ = size;
  }

  void release() noexcept {
    if (data_ == nullptr) return;
    std::destroy_n(data_, size_);
    ::operator delete(data_, alignment(size_));
    data_ = nullptr;
    size_ = 0;
  }

 private:
  static std::align_val_t alignment(std::size_t size) noexcept {
    return std::align_val_t{size * sizeof(T) >= huge_page ? huge_page : 64};
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace sepset::detail
