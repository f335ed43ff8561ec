#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sepset/core/buffer.hpp"
#include "sepset/core/matrix.hpp"
#include "sepset/family/emission.hpp"
#include "sepset/kernel/quadratic_forms.hpp"

namespace sepset::sequence {

/// A block of observations in padded columns. Those with a NaN are listed, and are zero in the columns.
template <std::floating_point T = double>
class Points {
 public:
  Points(const RealMatrix<T>& data, const EmissionBlock& block)
      : size_(static_cast<std::size_t>(data.cols())),
        length_(kernel::padded_length(block.count)),
        stride_(length_ | kernel::max_pack),
        source_(data.data() + block.first),
        source_stride_(static_cast<std::size_t>(data.rows())) {
    columns_.make_room(size_ * stride_);
    T sum = 0;
    for (std::size_t d = 0; d < size_; ++d) {
      std::fill(std::copy_n(source_ + d * source_stride_, block.count, column(d)), column(d) + length_, 0);
      sum += kernel::CaseRows<T>::sum(column(d), length_);
    }
    for (std::size_t i = 0; i < block.count && std::isnan(sum); ++i) {
      std::size_t missing = 0;
      for (std::size_t d = 0; d < size_; ++d) missing += std::isnan(at(i, d)) ? 1U : 0U;
      if (missing > 0) (missing == size_ ? absent : partial).push_back(i);
      for (std::size_t d = 0; d < size_ && missing > 0; ++d) column(d)[i] = 0;
    }
  }

  [[nodiscard]] kernel::CaseTable table() const noexcept { return {columns_.data(), size_, length_, stride_}; }
  /// As it was given.
  [[nodiscard]] T at(std::size_t i, std::size_t dimension) const noexcept {
    return source_[dimension * source_stride_ + i];
  }

  std::vector<std::size_t> partial, absent;
  kernel::Rows<T> centred, weighted;  // Scratch.
  std::vector<T> deviation, spread;   // Of one partial observation, given its known cells.

 private:
  [[nodiscard]] T* column(std::size_t dimension) noexcept { return columns_.data() + dimension * stride_; }

  std::size_t size_;
  std::size_t length_;
  std::size_t stride_;
  const T* source_;
  std::size_t source_stride_;
  detail::Buffer<T> columns_;
};

}  // namespace sepset::sequence
