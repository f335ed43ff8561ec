#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "sepset/plan/structure.hpp"

namespace sepset::plan {

/// The cliques that an elimination order creates. Bucket r eliminates `order()[r]`; its clique is that
/// variable and its separator. Building it is linear in the cliques' scopes, and stops at a hopeless one.
class BucketTree {
 public:
  /// Calls `visit(child, separator)` for each of a bucket's children, and `visit(no_index, scope)` for each of
  /// its factors.
  // It stands before its uses, or Clang 14 cannot run it at compile time.
  template <std::invocable<Index, std::span<const Index>> Visit>
  constexpr void for_each_input(const Structure& structure, Index bucket, const Visit& visit) const {
    const Index factors = structure.scopes.size();
    for (Index input = inputs_.first(bucket); input != no_index; input = inputs_.next(input)) {
      visit(input < factors ? no_index : input - factors,
            input < factors ? structure.scopes[input] : separators_[input - factors]);
    }
  }

  /// It also stops once its separators have over `item_limit` variables together.
  SEPSET_NOINLINE constexpr BucketTree(const Structure& structure, Order order,
                                       std::size_t item_limit = dynamic)
      : order_(std::move(order)),
        ranks_(order_.size()),
        parents_(order_.size(), no_index),
        absorbers_(parents_),
        entries_(order_.size()),
        inputs_(order_.size(), structure.scopes.size() + order_.size()) {
    const Index count = to_index(order_.size());
    for (Index rank = 0; rank < count; ++rank) ranks_[order_[rank]] = rank;
    const Index factors = structure.scopes.size();
    for (Index factor = 0; factor < factors; ++factor) {
      const Index bucket = first_bucket(structure.scopes[factor]);
      if (bucket != no_index) inputs_.push(bucket, factor);
    }
    separators_.reserve(count, 2 * structure.scopes.item_count());
    PlainVector<Index> seen(count, no_index);
    PlainVector<Index> separator(count + std::size_t{1});
    for (Index bucket = 0; bucket < count && !is_hopeless() && separators_.item_count() <= item_limit;
         ++bucket) {
      seen[order_[bucket]] = bucket;
      std::size_t size = 0;
      std::size_t widest_child = 0;
      for_each_input(structure, bucket, [&](Index child, std::span<const Index> scope) {
        for (const Index variable : scope) {
          separator[size] = variable;
          size += std::exchange(seen[variable], bucket) != bucket ? 1U : 0U;
        }
        if (child != no_index && scope.size() > widest_child) {
          widest_child = scope.size();
          absorbers_[bucket] = child;
        }
      });
      if (widest_child != size + 1) absorbers_[bucket] = no_index;
      add_bucket(structure, std::span{separator}.first(size));
      if (parents_[bucket] != no_index) inputs_.push(parents_[bucket], factors + bucket);
    }
  }

  constexpr BucketTree(const BucketTree&) = default;
  SEPSET_NOINLINE constexpr BucketTree(BucketTree&&) noexcept = default;
  constexpr BucketTree& operator=(const BucketTree&) = default;
  SEPSET_NOINLINE constexpr BucketTree& operator=(BucketTree&&) noexcept = default;
  SEPSET_NOINLINE constexpr ~BucketTree() = default;

  [[nodiscard]] constexpr const Order& order() const noexcept { return order_; }
  [[nodiscard]] constexpr Index rank(Index variable) const noexcept { return ranks_[variable]; }
  /// The number of buckets built: all, unless it is hopeless.
  [[nodiscard]] constexpr Index size() const noexcept { return separators_.size(); }
  [[nodiscard]] constexpr Index parent(Index bucket) const noexcept { return parents_[bucket]; }
  [[nodiscard]] constexpr std::span<const Index> separator(Index bucket) const noexcept {
    return separators_[bucket];
  }
  /// The child whose clique contains this bucket's, or `no_index` if this clique is maximal.
  [[nodiscard]] constexpr Index absorber(Index bucket) const noexcept { return absorbers_[bucket]; }

  /// The entries of a bucket's clique.
  [[nodiscard]] constexpr double entries(Index bucket) const noexcept { return entries_[bucket]; }

  [[nodiscard]] constexpr bool is_hopeless() const noexcept { return largest_entries_ > hopeless_clique; }
  /// The entries of all maximal cliques together.
  [[nodiscard]] constexpr double total_entries() const noexcept { return total_entries_; }
  [[nodiscard]] constexpr double largest_entries() const noexcept { return largest_entries_; }
  [[nodiscard]] constexpr double largest_separator_entries() const noexcept { return largest_separator_; }
  [[nodiscard]] constexpr Index largest_bucket() const noexcept { return largest_bucket_; }
  /// The most variables in a separator.
  [[nodiscard]] constexpr Index width() const noexcept { return width_; }

  /// The bucket that a factor over `scope` belongs to, or `no_index` for an empty scope.
  [[nodiscard]] constexpr Index first_bucket(std::span<const Index> scope) const noexcept {
    Index bucket = no_index;
    for (const Index variable : scope) bucket = std::min(bucket, ranks_[variable]);
    return bucket;
  }

  /// An order with no larger cliques that eliminates `kept`, which must lie in one clique, last.
  [[nodiscard]] constexpr Order order_ending_with(std::span<const Index> kept) const {
    IndexLists lists;
    lists.append(kept);
    return order_ending_with_each(lists);
  }

  /// The same for a list in each of several components.
  [[nodiscard]] SEPSET_NOINLINE constexpr Order order_ending_with_each(const IndexLists& kept) const {
    Order reversed;
    PlainVector<std::uint8_t> placed(order_.size());
    const auto place = [&](std::span<const Index> variables) {
      for (const Index variable : variables) {
        if (std::exchange(placed[variable], std::uint8_t{1}) == 0) reversed.push_back(variable);
      }
    };
    for (Index list = 0; list < kept.size(); ++list) {
      place(kept[list]);
      for (Index bucket = first_bucket(kept[list]); bucket != no_index; bucket = parents_[bucket]) {
        place({&order_[bucket], 1});
        place(separators_[bucket]);
      }
    }
    for (std::size_t rank = order_.size(); rank-- > 0;) place({&order_[rank], 1});
    std::reverse(reversed.begin(), reversed.end());
    return reversed;
  }

 private:
  constexpr void add_bucket(const Structure& structure, std::span<const Index> separator) {
    constexpr double ceiling = 1e280;
    const Index bucket = size();
    double entries = 1;
    for (const Index variable : separator)
      entries = std::min(entries * structure.cardinalities[variable], ceiling);
    largest_separator_ = std::max(largest_separator_, entries);
    entries_[bucket] = entries *= structure.cardinalities[order_[bucket]];
    if (absorbers_[bucket] == no_index) total_entries_ += entries;
    if (entries > largest_entries_) {
      largest_entries_ = entries;
      largest_bucket_ = bucket;
    }
    width_ = std::max(width_, to_index(separator.size()));
    parents_[bucket] = first_bucket(separator);
    separators_.append(separator);
  }

  Order order_;
  PlainVector<Index> ranks_;
  PlainVector<Index> parents_;
  PlainVector<Index> absorbers_;
  PlainVector<double> entries_;
  LinkedLists inputs_;  // Factors and, numbered after them, child buckets.
  IndexLists separators_;
  double total_entries_ = 0;
  double largest_entries_ = 0;
  double largest_separator_ = 0;
  Index largest_bucket_ = no_index;
  Index width_ = 0;
};

}  // namespace sepset::plan
