#pragma once

#include <span>
#include <utility>

#include "sepset/core/index.hpp"

namespace sepset::io {

/// Where libDAI's entry of this index, whose first variable is fastest, lies when the last is.
inline std::size_t fg_position(std::size_t index, std::span<const Index> extents) noexcept {
  std::size_t position = 0;
  for (const Index extent : extents)
    position = position * extent + std::exchange(index, index / extent) % extent;
  return position;
}

}  // namespace sepset::io
