#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "sepset/core/plain_vector.hpp"

namespace sepset {

/// The position of a variable, factor or vertex.
using Index = std::uint32_t;
/// The position of a state among its variable's states.
using State = std::uint32_t;

/// Stands for no variable, factor or vertex.
inline constexpr Index no_index = ~Index{0};
/// Stands for a state that is not known.
inline constexpr State unobserved = ~State{0};
/// Stands for an extent that is known only at run time.
inline constexpr std::size_t dynamic = ~std::size_t{0};

/// Narrows a position that is known to fit.
[[nodiscard]] constexpr Index to_index(std::size_t position) noexcept { return static_cast<Index>(position); }

/// a * b, or the largest `size_t` if that overflows.
[[nodiscard]] constexpr std::size_t saturating_product(std::size_t a, std::size_t b) noexcept {
  return b != 0 && a > ~std::size_t{0} / b ? ~std::size_t{0} : a * b;
}

/// The number of entries in a table of these extents; saturates.
[[nodiscard]] constexpr std::size_t entry_count(std::span<const Index> extents) noexcept {
  std::size_t count = 1;
  for (const Index extent : extents) count = saturating_product(count, extent);
  return count;
}

/// The position of `states` in a table whose last axis is fastest.
[[nodiscard]] constexpr std::size_t entry_position(std::span<const State> states,
                                                   std::span<const Index> extents) noexcept {
  std::size_t position = 0;
  for (std::size_t axis = 0; axis < states.size(); ++axis) position = position * extents[axis] + states[axis];
  return position;
}

/// Steps `states` to the next entry, last axis fastest. Returns false when it wraps to all zeros.
constexpr bool next_entry(std::span<State> states, std::span<const Index> extents) noexcept {
  for (std::size_t axis = states.size(); axis-- > 0;) {
    if (++states[axis] < extents[axis]) return true;
    states[axis] = 0;
  }
  return false;
}

/// Many short lists of indices in two flat arrays. Lists are appended, never edited.
class IndexLists {
 public:
  [[nodiscard]] constexpr Index size() const noexcept { return to_index(ends_.size()); }
  [[nodiscard]] constexpr std::size_t item_count() const noexcept { return items_.size(); }

  [[nodiscard]] constexpr std::span<const Index> operator[](Index list) const noexcept {
    const Index begin = list == 0 ? 0 : ends_[list - 1];
    return {items_.data() + begin, ends_[list] - begin};
  }

  /// The list that holds the item at this position among all items.
  [[nodiscard]] constexpr Index list_of(Index item) const noexcept {
    return static_cast<Index>(std::upper_bound(ends_.begin(), ends_.end(), item) - ends_.begin());
  }

  /// Adds an item to the list being built; `close` ends that list.
  constexpr void push(Index item) { items_.push_back(item); }
  constexpr void close() {
    const Index end = to_index(items_.size());
    ends_.push_back(end);
  }
  SEPSET_NOINLINE constexpr void append(std::span<const Index> list) {
    for (const Index item : list) push(item);
    close();
  }
  constexpr void reserve(std::size_t lists, std::size_t items) {
    ends_.reserve(lists);
    items_.reserve(items);
  }

  [[nodiscard]] constexpr bool operator==(const IndexLists& other) const {
    return ends_ == other.ends_ && items_ == other.items_;
  }

 private:
  PlainVector<Index> ends_;
  PlainVector<Index> items_;
};

}  // namespace sepset
