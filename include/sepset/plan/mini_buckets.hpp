#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "sepset/plan/structure.hpp"

namespace sepset::plan {

/// An elimination in which a bucket that is too large is split into clusters, each of which eliminates its own
/// copy of the variable. Variables are called by their rank in the order, and scopes are sorted.
template <typename = void>  // A template, so that programs without mini-buckets do not compile it.
class MiniBuckets {
 public:
  /// A cluster has at most `largest` entries, unless one factor has more.
  SEPSET_NOINLINE MiniBuckets(const Structure& structure, const Order& order, double largest)
      : factor_count_(structure.scopes.size()), first_clusters_(1, 0) {
    PlainVector<Index> ranks(order.size());
    for (Index rank = 0; rank < order.size(); ++rank) {
      ranks[order[rank]] = rank;
      extents_.push_back(structure.cardinalities[order[rank]]);
    }
    waiting_.resize(order.size(), no_index);
    PlainVector<Index> scope;
    for (Index factor = 0; factor < factor_count_; ++factor) {
      scope.clear();
      for (const Index variable : structure.scopes[factor]) scope.push_back(ranks[variable]);
      std::sort(scope.begin(), scope.end());
      add_table(scope);
    }
    for (Index rank = 0; rank < order.size(); ++rank) split_bucket(rank, largest);
  }

  [[nodiscard]] Index extent(Index rank) const noexcept { return extents_[rank]; }
  [[nodiscard]] Index cluster_count() const noexcept { return inputs_.size(); }
  /// The clusters of a rank run up to the first of the next.
  [[nodiscard]] Index first_cluster(Index rank) const noexcept { return first_clusters_[rank]; }
  [[nodiscard]] bool is_exact() const noexcept { return cluster_count() == extents_.size(); }

  /// The tables are the structure's factors, and then a message from each cluster.
  [[nodiscard]] Index table_count() const noexcept { return scopes_.size(); }
  [[nodiscard]] Index message_of(Index cluster) const noexcept { return factor_count_ + cluster; }
  [[nodiscard]] std::span<const Index> scope(Index table) const noexcept { return scopes_[table]; }
  [[nodiscard]] double entries(Index table) const noexcept { return entries_of(scope(table)); }
  /// The tables that a cluster multiplies.
  [[nodiscard]] std::span<const Index> inputs(Index cluster) const noexcept { return inputs_[cluster]; }

  [[nodiscard]] double largest_cluster() const noexcept { return largest_cluster_; }
  [[nodiscard]] double table_entries() const noexcept { return table_entries_; }

 private:
  [[nodiscard]] double entries_of(std::span<const Index> ranks) const noexcept {
    double entries = 1;
    for (const Index rank : ranks) entries *= extents_[rank];
    return entries;
  }

  void add_table(std::span<const Index> ranks) {
    next_waiting_.push_back(ranks.empty() ? no_index : std::exchange(waiting_[ranks[0]], scopes_.size()));
    scopes_.append(ranks);
    table_entries_ += entries_of(ranks);
  }

  /// Each cluster starts from the largest table left, and takes whichever enlarges it least while one fits.
  void split_bucket(Index rank, double largest) {
    constexpr std::size_t candidates = 64;
    PlainVector<Index> left;
    for (Index table = waiting_[rank]; table != no_index; table = next_waiting_[table]) left.push_back(table);
    std::sort(left.begin(), left.end(),
              [&](Index a, Index b) { return entries(a) != entries(b) ? entries(a) < entries(b) : a > b; });
    PlainVector<Index> cluster;
    PlainVector<Index> joined;
    const auto join = [&](Index table) {
      joined.clear();
      std::set_union(cluster.begin(), cluster.end(), scope(table).begin(), scope(table).end(),
                     std::back_inserter(joined));
      return entries_of(joined);
    };
    do {
      cluster.assign({&rank, 1});
      for (std::size_t best = left.size() - 1; best < left.size();) {
        const double size = join(left[best]);
        cluster.swap(joined);
        inputs_.push(left[best]);
        std::copy(left.begin() + best + 1, left.end(), left.begin() + best);
        left.pop_back();
        best = dynamic;
        double least = std::max(largest, size) + 1;
        for (std::size_t i = left.size(); i-- > 0 && i + candidates >= left.size() && least > size;) {
          if (const double grown = join(left[i]); grown < least) {
            least = grown;
            best = i;
          }
        }
      }
      inputs_.close();
      largest_cluster_ = std::max(largest_cluster_, entries_of(cluster));
      add_table(std::span<const Index>{cluster}.subspan(1));
    } while (!left.empty());
    first_clusters_.push_back(inputs_.size());
  }

  Index factor_count_;
  PlainVector<Index> extents_;
  PlainVector<Index> first_clusters_;
  IndexLists scopes_;
  IndexLists inputs_;
  PlainVector<Index> waiting_;  // For each rank, the latest of the tables that begin with it.
  PlainVector<Index> next_waiting_;
  double largest_cluster_ = 1;
  double table_entries_ = 0;
};

}  // namespace sepset::plan
