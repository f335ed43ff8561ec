#pragma once

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <vector>

#include "sepset/learn/search/family_scorer.hpp"

namespace sepset::learning {

/// Chooses a vertex's parents among the candidates that precede it: it adds the best while one helps, and then
/// drops any that no longer does. Every set that it meets is remembered with its ranked additions, so a later
/// choice is a short walk (the grow-shrink trees of Andrews and others).
template <ScorePolicy Score>
class ParentChooser {
 public:
  struct Choice {
    double score = 0;
    std::vector<Index> parents;
  };

  ParentChooser(FamilyScorer<Score>& scorer, ParentSets candidates)
      : scorer_(scorer), candidates_(std::move(candidates)) {
    for (Index child = 0; child < candidates_.size(); ++child)
      roots_.push_back(&node_for(child, scorer.space.required()[child]));
  }

  [[nodiscard]] const ParentSets& candidates() const noexcept { return candidates_; }

  /// `places` has each vertex's place in the order.
  const Choice& choose(Index child, const double* places) {
    Node* node = roots_[child];
    for (auto step = node->steps.begin(); step != node->steps.end();) {
      if (std::max(places[step->parent], places[step->partner]) > places[child]) {
        ++step;
        continue;
      }
      if (step->node == nullptr) {
        std::vector<Index> more = toggled(node->parents, step->parent);
        step->node =
            &node_for(child, step->partner == step->parent ? std::move(more) : toggled(more, step->partner));
      }
      node = step->node;
      step = node->steps.begin();
    }
    if (!node->is_shrunk) shrink(child, *node);
    return node->choice;
  }

 private:
  struct Node;
  struct Step {
    double score;
    Index parent;
    Index partner;  // Added with it, or the same.
    Node* node = nullptr;
  };
  struct Node {
    std::vector<Index> parents;
    std::vector<Step> steps;
    Choice choice;
    bool is_shrunk = false;
  };

  Node& node_for(Index child, std::vector<Index> parents) {
    const auto [place, is_new] = nodes_.try_emplace(family_key(child, parents));
    Node& node = place->second;
    if (!is_new) return node;
    node.parents = std::move(parents);
    node.choice = {scorer_.cached(child, node.parents), node.parents};
    double configurations = 1;
    for (const Index parent : node.parents) configurations *= scorer_.space.states(parent);
    for (const Index parent : candidates_[child]) {
      if (node.parents.size() >= scorer_.space.max_parents() ||
          std::ranges::binary_search(node.parents, parent) ||
          scorer_.ceiling(child, configurations * scorer_.space.states(parent)) <= node.choice.score)
        continue;
      const double score = scorer_.cached(child, node.parents, parent);
      if (score > node.choice.score + scorer_.margin()) node.steps.push_back({score, parent, parent});
    }
    if (node.parents.size() == scorer_.space.required()[child].size() &&
        node.parents.size() + 2 <= scorer_.space.max_parents())
      add_pairs(child, node, configurations);
    std::ranges::stable_sort(node.steps, std::greater{}, &Step::score);
    return node;
  }

  /// Two parents can explain together what neither does alone, as in an exclusive or.
  void add_pairs(Index child, Node& node, double configurations) {
    std::vector<Index> unhelpful;
    for (const Index parent : candidates_[child]) {
      if (!std::ranges::binary_search(node.parents, parent) &&
          std::ranges::count(node.steps, parent, &Step::parent) == 0)
        unhelpful.push_back(parent);
    }
    for (std::size_t first = 0; first < unhelpful.size(); ++first) {
      const Index parent = unhelpful[first];
      const std::vector<Index> more = toggled(node.parents, parent);
      for (const Index partner : std::span{unhelpful}.first(first)) {
        if (scorer_.ceiling(child, configurations * scorer_.space.states(parent) *
                                       scorer_.space.states(partner)) <= node.choice.score)
          continue;
        const double score = scorer_.cached(child, more, partner);
        if (score > node.choice.score + scorer_.margin()) node.steps.push_back({score, parent, partner});
      }
    }
  }

  void shrink(Index child, Node& node) {
    node.is_shrunk = true;
    for (std::size_t size = dynamic; node.choice.parents.size() < size;) {
      const std::vector<Index> parents = node.choice.parents;
      size = parents.size();
      for (const Index parent : parents) {
        if (scorer_.space.requires_arc(parent, child)) continue;
        std::vector<Index> fewer = toggled(parents, parent);
        const double score = scorer_.cached(child, fewer);
        if (score > node.choice.score + scorer_.margin()) node.choice = {score, std::move(fewer)};
      }
    }
  }

  FamilyScorer<Score>& scorer_;
  ParentSets candidates_;
  std::unordered_map<std::uint64_t, Node> nodes_;
  std::vector<Node*> roots_;
};

/// Iterated local search over orders. A move takes one vertex to its best place; only those that are its
/// candidates or have it as one can feel that, so a move costs the same in a graph of any size.
template <ScorePolicy Score>
class OrderClimber {
 public:
  OrderClimber(FamilyScorer<Score>& scorer, ParentSets candidates, std::span<const Index> order)
      : scorer_(scorer),
        chooser_(scorer, std::move(candidates)),
        related_(order.size()),
        places_(order.size()),
        is_open_(order.size()) {
    for (Index place = 0; place < order.size(); ++place) places_[order[place]] = place;
    for (Index child = 0; child < order.size(); ++child) {
      for (const Index parent : chooser_.candidates()[child]) {
        related_[child].push_back(parent);
        related_[parent].push_back(child);
      }
      open(child);
    }
    for (std::vector<Index>& others : related_) others = sorted_set(std::move(others));
    descend();
  }

  [[nodiscard]] ParentSets parents() {
    ParentSets all;
    for (Index child = 0; child < places_.size(); ++child)
      all.push_back(chooser_.choose(child, places_.data()).parents);
    return all;
  }

  /// Throws a vertex and some of its ancestors to random places, descends, and goes back if that was worse.
  void kick(RandomStream& random) {
    moves_.clear();
    double gain = 0;
    Index vertex = random.below(to_index(places_.size()));
    for (Index left = 1 + random.below(4); left > 0; --left) {
      const std::vector<Index>& parents = chooser_.choose(vertex, places_.data()).parents;
      const Index next = parents.empty() ? vertex : parents[random.below(to_index(parents.size()))];
      gain += move(vertex, &random);
      vertex = next;
    }
    if (gain + descend() >= -scorer_.margin()) return;
    for (; !moves_.empty(); moves_.pop_back()) places_[moves_.back().first] = moves_.back().second;
  }

  /// Spreads the places out again, since each move halves a gap.
  void renumber() {
    std::vector<Index> order(places_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index vertex) { return places_[vertex]; });
    for (Index place = 0; place < order.size(); ++place) places_[order[place]] = place;
    is_crowded_ = false;
  }
  [[nodiscard]] bool is_crowded() const noexcept { return is_crowded_; }

 private:
  double score_of(Index child) { return chooser_.choose(child, places_.data()).score; }

  void open(Index vertex) {
    if (std::exchange(is_open_[vertex], std::uint8_t{1}) == 0) open_.push_back(vertex);
  }

  double descend() {
    double gain = 0;
    for (; !open_.empty(); open_.pop_front()) {
      gain += move(open_.front(), nullptr);
      is_open_[open_.front()] = 0;
    }
    return gain;
  }

  /// To the best gap between its related vertices, or with `random` to any. Returns the gain.
  double move(Index vertex, RandomStream* random) {
    std::vector<Index>& others = related_[vertex];
    std::ranges::sort(others, {}, [&](Index other) { return std::pair{places_[other], other}; });
    const double old_place = places_[vertex];
    const auto own_gap = static_cast<std::size_t>(
        std::ranges::count_if(others, [&](Index other) { return places_[other] < old_place; }));
    const auto place_of = [&](std::size_t gap) {
      return gap == own_gap         ? old_place
             : gap == 0             ? places_[others[0]] - 1
             : gap == others.size() ? places_[others.back()] + 1
                                    : std::midpoint(places_[others[gap - 1]], places_[others[gap]]);
    };
    const std::size_t wanted = random != nullptr ? random->below(to_index(others.size() + 1)) : dynamic;
    const double own_score = score_of(vertex);
    std::size_t best = own_gap;
    double most = 0;
    for (const bool forwards : {false, true}) {
      double others_gain = 0;
      places_[vertex] = old_place;
      for (std::size_t gap = own_gap; random != nullptr ? (forwards ? gap < wanted : gap > wanted)
                                                        : gap != (forwards ? others.size() : 0);) {
        const Index passed = others[forwards ? gap++ : --gap];
        if (forwards ? scorer_.space.requires_arc(vertex, passed) : scorer_.space.requires_arc(passed, vertex))
          break;
        // Two that are not related to each other can come to share a place, which leaves no room between them.
        if (gap > 0 && gap < others.size() && places_[others[gap]] - places_[others[gap - 1]] < 1e-7) {
          is_crowded_ = true;
          break;
        }
        others_gain -= score_of(passed);
        places_[vertex] = place_of(gap);
        others_gain += score_of(passed);
        const double gain = others_gain + score_of(vertex) - own_score;
        if (random == nullptr && gain <= most + scorer_.margin()) continue;
        best = gap;
        most = gain;
      }
    }
    places_[vertex] = old_place;
    if (best != own_gap)
      settle(vertex, place_of(best),
             std::span{others}.subspan(std::min(best, own_gap),
                                       std::max(best, own_gap) - std::min(best, own_gap)));
    return most;
  }

  /// Makes a move, and reopens the families that it changed.
  void settle(Index vertex, double place, std::span<const Index> passed) {
    before_.clear();
    for (const Index child : passed) before_.emplace_back(child, &chooser_.choose(child, places_.data()));
    before_.emplace_back(vertex, &chooser_.choose(vertex, places_.data()));
    moves_.emplace_back(vertex, std::exchange(places_[vertex], place));
    for (const auto& [child, old] : before_) {
      const auto& now = chooser_.choose(child, places_.data());
      if (now.parents == old->parents) continue;
      for (const Index parent : old->parents) open(parent);
      for (const Index parent : now.parents) open(parent);
      open(child);
    }
  }

  FamilyScorer<Score>& scorer_;
  ParentChooser<Score> chooser_;
  ParentSets related_;
  std::vector<double> places_;
  std::deque<Index> open_;
  PlainVector<std::uint8_t> is_open_;
  std::vector<std::pair<Index, double>> moves_;  // Since the kick, each with the place that it left.
  std::vector<std::pair<Index, const typename ParentChooser<Score>::Choice*>> before_;
  bool is_crowded_ = false;
};

}  // namespace sepset::learning
