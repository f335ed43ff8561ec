#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>

#include "sepset/core/attributes.hpp"

namespace sepset {

/// The part of `std::vector` that the planner needs, for plain types. The planner is compiled into every
/// program that builds an engine and holds some twenty kinds of array; with `std::vector` those alone took
/// a fifth of the compile time.
template <typename T>
class PlainVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  constexpr PlainVector() noexcept = default;
  SEPSET_NOINLINE constexpr explicit PlainVector(std::size_t size, const T& value = T{}) {
    resize(size, value);
  }
  constexpr explicit PlainVector(std::span<const T> items) { assign(items); }
  constexpr PlainVector(const PlainVector& other) { assign(other); }
  constexpr PlainVector(PlainVector&& other) noexcept { swap(other); }
  constexpr PlainVector& operator=(const PlainVector& other) {
    if (this != &other) assign(other);
    return *this;
  }
  constexpr PlainVector& operator=(PlainVector&& other) noexcept {
    swap(other);
    return *this;
  }
  SEPSET_NOINLINE constexpr ~PlainVector() { deallocate(); }

  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }
  [[nodiscard]] constexpr bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] constexpr T* data() noexcept { return data_; }
  [[nodiscard]] constexpr const T* data() const noexcept { return data_; }
  [[nodiscard]] constexpr T* begin() noexcept { return data_; }
  [[nodiscard]] constexpr const T* begin() const noexcept { return data_; }
  [[nodiscard]] constexpr T* end() noexcept { return data_ + size_; }
  [[nodiscard]] constexpr const T* end() const noexcept { return data_ + size_; }
  constexpr T& operator[](std::size_t position) noexcept { return data_[position]; }
  constexpr const T& operator[](std::size_t position) const noexcept { return data_[position]; }
  constexpr T& back() noexcept { return data_[size_ - 1]; }

  constexpr void clear() noexcept { size_ = 0; }
  constexpr void pop_back() noexcept { --size_; }
  constexpr void push_back(T item) {
    if (size_ == capacity_) [[unlikely]]
      reserve(size_ + 8);
    data_[size_++] = item;
  }

  SEPSET_NOINLINE constexpr void resize(std::size_t size, T value = T{}) {
    reserve(size);
    T* const items = data_;
    for (std::size_t i = size_; i < size; ++i) items[i] = value;
    size_ = size;
  }

  SEPSET_NOINLINE constexpr void assign(std::span<const T> items) {
    reserve(items.size());
    size_ = items.size();
    copy(items.data(), data_);
  }

  /// At least doubles the capacity, if it must grow.
  SEPSET_NOINLINE constexpr void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    if (capacity < 2 * capacity_) capacity = 2 * capacity_;
    T* const larger = std::allocator<T>{}.allocate(capacity);
    for (std::size_t i = 0; std::is_constant_evaluated() && i < capacity; ++i) std::construct_at(larger + i);
    copy(data_, larger);
    deallocate();
    data_ = larger;
    capacity_ = capacity;
  }

  SEPSET_NOINLINE constexpr void swap(PlainVector& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  [[nodiscard]] constexpr bool operator==(const PlainVector& other) const noexcept {
    return size_ == other.size_ && std::equal(begin(), end(), other.begin());
  }

 private:
  constexpr void copy(const T* from, T* to) const noexcept {
    if (std::is_constant_evaluated()) {
      for (std::size_t i = 0; i < size_; ++i) to[i] = from[i];
    } else if (size_ > 0) {
      std::memcpy(to, from, size_ * sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    }
  }

  constexpr void deallocate() noexcept {
    if (data_ != nullptr) std::allocator<T>{}.deallocate(data_, capacity_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace sepset
