#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>

#include "sepset/kernel/pack.hpp"

namespace sepset::kernel {
inline namespace SEPSET_ISA {

/// Entry j of each of `count` lines of `length` entries becomes entry i of line j of `out`. The lines of each
/// are so many entries apart.
template <std::floating_point T, std::size_t Side = 4>
SEPSET_NOINLINE void transpose(T* out, std::size_t out_stride, const T* lines, std::size_t stride,
                               std::size_t count, std::size_t length) noexcept {
  using P = Pack<SumProduct, T, Side>;
  if (count < Side || length < Side) {
    if constexpr (Side * sizeof(T) > 16)
      return transpose<T, Side / 2>(out, out_stride, lines, stride, count, length);
    for (std::size_t j = 0; j < length; ++j) {
      for (std::size_t i = 0; i < count; ++i) out[j * out_stride + i] = lines[i * stride + j];
    }
    return;
  }
  // The last tiles overlap those before, so no size needs a scalar tail.
  constexpr std::size_t parts = Side / P::width;
  for (std::size_t column = 0; column < length; column += Side) {
    for (std::size_t line = 0; line < count; line += Side) {
      SEPSET_UNROLL
      for (std::size_t part = 0; part < parts * parts; ++part) {
        const std::size_t i = std::min(line, count - Side) + part % parts * P::width;
        const std::size_t j = std::min(column, length - Side) + part / parts * P::width;
        Eigen::internal::PacketBlock<typename P::Type, int{P::width}> block;
        SEPSET_UNROLL
        for (std::size_t k = 0; k < P::width; ++k) block.packet[k] = P::load(lines + (i + k) * stride + j);
        Eigen::internal::ptranspose(block);
        SEPSET_UNROLL
        for (std::size_t k = 0; k < P::width; ++k) P::store(out + (j + k) * out_stride + i, block.packet[k]);
      }
    }
  }
}

/// Copies the part of a square matrix that is above its diagonal to below it. Columns are `stride` apart.
template <std::floating_point T>
SEPSET_INLINE void mirror(T* matrix, std::size_t size, std::size_t stride) noexcept {
  for (std::size_t first = 0; first < size; first += 4) {
    const std::size_t end = std::min(first + 4, size);
    if (first > 0) transpose(matrix + first, stride, matrix + first * stride, stride, end - first, first);
    for (std::size_t j = first; j < end; ++j) {
      for (std::size_t i = first; i < j; ++i) matrix[j + i * stride] = matrix[i + j * stride];
    }
  }
}

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
