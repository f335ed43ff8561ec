#pragma once

#include <cstddef>
#include <utility>

#include "sepset/core/index.hpp"

namespace sepset::detail {

/// Sets of the indices below a count, which can be merged.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : leaders_(count) {
    for (Index member = 0; member < count; ++member) leaders_[member] = member;
  }

  Index leader(Index member) noexcept {
    while (leaders_[member] != member) member = leaders_[member] = leaders_[leaders_[member]];
    return member;
  }

  /// The leader of `a` leads both. Says whether they were apart.
  bool join(Index a, Index b) noexcept {
    a = leader(a);
    return std::exchange(leaders_[leader(b)], a) != a;
  }

 private:
  PlainVector<Index> leaders_;
};

}  // namespace sepset::detail
