#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "sepset/learn/search/family_scorer.hpp"

namespace sepset::learning {

/// Local search by adding, removing and reversing arcs. It keeps what toggling each arc would gain, so a move
/// rescores one or two families.
template <ScorePolicy Score>
class Climber {
 public:
  explicit Climber(FamilyScorer<Score>& scorer)
      : scorer_(scorer),
        space_(scorer.space),
        size_(space_.size()),
        words_(size_ / 64 + 1),
        parents_(space_.required()),
        scores_(size_),
        gains_(std::size_t{size_} * size_),
        ranked_(size_) {
    space_.for_each(size_, size_, [&](Counter<>& counter, Index child) {
      scores_[child] = scorer_.score(counter, child, parents_[child]);
      for (Index parent = 0; parent < size_; ++parent) rescore(counter, parent, child);
      rank(child);
    });
  }

  [[nodiscard]] const ParentSets& parents() const noexcept { return parents_; }
  [[nodiscard]] double score() const noexcept { return std::accumulate(scores_.begin(), scores_.end(), 0.0); }
  [[nodiscard]] double gain(Index parent, Index child) const noexcept {
    return gains_[std::size_t{child} * size_ + parent];
  }
  [[nodiscard]] bool was_stopped() const noexcept { return was_stopped_; }

  /// Counts an iteration, and says whether to go on.
  bool report(double best) {
    was_stopped_ = was_stopped_ || !detail::goes_on(space_.options().progress, ++iterations_, best);
    return !was_stopped_;
  }

  void move_to(const ParentSets& parents) {
    for (Index child = 0; child < size_; ++child) {
      if (parents[child] != parents_[child]) set_parents(child, parents[child]);
    }
  }

  /// Takes the best move that leads to none of the last `tenure` graphs, until `patience` moves in a row have
  /// not found a better graph. It ends at the best.
  SEPSET_NOINLINE void climb(std::size_t tenure, std::size_t patience) {
    ParentSets best = parents_;
    double highest = score();
    key_ = 0;
    recent_.clear();
    for (std::size_t fruitless = 0; !was_stopped_; report(highest)) {
      const Move move = best_move();
      const bool improves = score() + move.gain > highest + scorer_.margin();
      if (move.child == no_index || (!improves && fruitless >= patience)) break;
      if (!improves && fruitless == 0) best = parents_;
      fruitless = improves ? 0 : fruitless + 1;
      recent_.push_back(std::exchange(key_, key_ ^ key_of(move)));
      if (recent_.size() > tenure) recent_.pop_front();
      apply(move);
      if (improves) highest = score();
    }
    if (score() < highest) move_to(best);
  }

  /// A collider that was first met with an arc the wrong way round ends as a triangle, from which no single
  /// move gains. So this turns arcs of triangles without leaving the equivalence class, and climbs again.
  SEPSET_NOINLINE void reopen_triangles() {
    ParentSets best = parents_;
    double highest = score();
    std::unordered_map<std::uint64_t, std::size_t> last_turns;
    for (std::size_t turn = 1, fruitless = 0; !was_stopped_; ++turn) {
      const std::vector<Move> moves = covered_in_triangles();
      if (moves.empty() || ++fruitless > 2 * moves.size()) break;
      // The arc that has waited longest, so that each triangle goes round its six orientations.
      const Move move =
          *std::ranges::min_element(moves, {}, [&](const Move& own) { return last_turns[key_of(own)]; });
      last_turns[key_of(move)] = turn;
      apply(move);
      if (score() + std::max(0.0, best_move().gain) <= highest + scorer_.margin()) continue;
      climb(0, 0);
      best = parents_;
      highest = score();
      fruitless = 0;
    }
    move_to(best);
  }

 private:
  /// The arc is added or removed, and then perhaps added the other way.
  struct Move {
    double gain = -HUGE_VAL;
    Index parent = no_index;
    Index child = no_index;
    bool reverses = false;
  };

  static std::uint64_t key_of(const Move& move) noexcept {
    return arc_key(move.parent, move.child) ^ (move.reverses ? arc_key(move.child, move.parent) : 0);
  }
  [[nodiscard]] bool has_arc(Index parent, Index child) const noexcept {
    return std::ranges::binary_search(parents_[child], parent);
  }
  [[nodiscard]] bool is_ancestor(Index above, Index vertex) const noexcept {
    return (ancestors_[vertex * words_ + above / 64] >> (above % 64) & 1U) != 0;
  }

  void apply(const Move& move) {
    set_parents(move.child, toggled(parents_[move.child], move.parent));
    if (move.reverses) set_parents(move.parent, toggled(parents_[move.parent], move.child));
  }

  /// The allowed reversals of arcs whose ends have the same other parents, and a parent or child in common.
  [[nodiscard]] std::vector<Move> covered_in_triangles() const {
    std::vector<Move> moves;
    for (Index child = 0; child < size_; ++child) {
      for (const Index parent : parents_[child]) {
        if (parents_[parent] != toggled(parents_[child], parent) ||
            std::isinf(gain(parent, child) + gain(child, parent)))
          continue;
        bool is_in_triangle = !parents_[parent].empty();
        for (Index other = 0; other < size_ && !is_in_triangle; ++other)
          is_in_triangle = has_arc(parent, other) && has_arc(child, other);
        if (is_in_triangle) moves.push_back({0, parent, child, true});
      }
    }
    return moves;
  }

  void rescore(Counter<>& counter, Index parent, Index child) {
    double& gain = gains_[std::size_t{child} * size_ + parent] = -HUGE_VAL;
    const std::vector<Index>& own = parents_[child];
    if (has_arc(parent, child)) {
      if (!space_.requires_arc(parent, child))
        gain = scorer_.score(counter, child, toggled(own, parent)) - scores_[child];
    } else if (space_.allows(parent, child) && own.size() < space_.max_parents() &&
               scores_[child] > -HUGE_VAL) {
      gain = scorer_.score(counter, child, own, parent) - scores_[child];
    }
  }

  /// Only the first few matter, so the rest is sorted when it is reached.
  void rank(Index child) {
    ranked_[child].clear();
    extend_ranking(child);
  }

  bool extend_ranking(Index child) {
    std::vector<Index> all(size_);
    std::iota(all.begin(), all.end(), 0);
    const std::size_t count = std::min<std::size_t>(size_, 4 * ranked_[child].size() + 8);
    std::partial_sort(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count), all.end(),
                      [&](Index a, Index b) {
                        return gain(a, child) != gain(b, child) ? gain(a, child) > gain(b, child) : a < b;
                      });
    all.resize(count);
    return std::exchange(ranked_[child], std::move(all)).size() < count;
  }

  void set_parents(Index child, std::vector<Index> parents) {
    parents_[child] = std::move(parents);
    scores_[child] = scorer_.score(space_.counter(), child, parents_[child]);
    space_.for_each(size_, 1, [&](Counter<>& counter, Index parent) {
      if (!has_arc(parent, child)) rescore(counter, parent, child);
    });
    for (const Index parent : parents_[child]) rescore(space_.counter(), parent, child);
    rank(child);
  }

  void find_ancestors() {
    ancestors_.clear();
    ancestors_.resize(size_ * words_);
    PlainVector<std::uint8_t> is_done(size_);
    PlainVector<Index> open;
    for (Index root = 0; root < size_; ++root) {
      for (open.push_back(root); !open.empty();) {
        const Index vertex = open.back();
        const std::size_t waiting = open.size();
        for (const Index parent : parents_[vertex]) {
          if (is_done[parent] == 0) open.push_back(parent);
        }
        if (open.size() > waiting) continue;
        open.pop_back();
        if (std::exchange(is_done[vertex], std::uint8_t{1}) != 0) continue;
        for (const Index parent : parents_[vertex]) {
          for (std::size_t i = 0; i < words_; ++i)
            ancestors_[vertex * words_ + i] |= ancestors_[parent * words_ + i];
          ancestors_[vertex * words_ + parent / 64] |= std::uint64_t{1} << (parent % 64);
        }
      }
    }
  }

  /// Of equal moves, the one that changes the parents of the first vertex.
  Move best_move() {
    find_ancestors();
    Move best;
    const auto is_better = [&](double gain) { return gain > best.gain + scorer_.margin(); };
    const auto consider = [&](const Move& move) {
      if (std::ranges::find(recent_, key_ ^ key_of(move)) == recent_.end()) best = move;
    };
    for (Index child = 0; child < size_; ++child) {
      for (std::size_t i = 0;
           (i < ranked_[child].size() || extend_ranking(child)) && is_better(gain(ranked_[child][i], child));
           ++i) {
        const Index parent = ranked_[child][i];
        if (!is_ancestor(child, parent)) consider({gain(parent, child), parent, child});
      }
      for (const Index parent : parents_[child]) {
        const double both = gain(parent, child) + gain(child, parent);
        if (is_better(both) &&
            std::ranges::none_of(parents_[child], [&](Index other) { return is_ancestor(parent, other); }))
          consider({both, parent, child, true});
      }
    }
    return best;
  }

  FamilyScorer<Score>& scorer_;
  SearchSpace<>& space_;
  Index size_;
  std::size_t words_;
  ParentSets parents_;
  PlainVector<double> scores_;
  PlainVector<double> gains_;
  std::vector<std::vector<Index>> ranked_;  // Each child's best arcs to toggle.
  PlainVector<std::uint64_t> ancestors_;
  std::uint64_t key_ = 0;
  std::deque<std::uint64_t> recent_;
  std::size_t iterations_ = 0;
  bool was_stopped_ = false;
};

}  // namespace sepset::learning
