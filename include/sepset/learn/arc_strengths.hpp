#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "sepset/graph/equivalence.hpp"
#include "sepset/learn/exact_search.hpp"
#include "sepset/learn/local_search.hpp"

// How sure the data make each arc.
namespace sepset {

/// A number from 0 to 1 for each ordered pair of variables.
class ArcStrengths {
 public:
  /// All zero.
  explicit ArcStrengths(std::shared_ptr<const Registry> variables)
      : variables_(std::move(variables)), values_(std::size_t{size()} * size()) {}

  /// For `HasVariables`.
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return variables_; }
  /// The number of variables.
  [[nodiscard]] Index size() const noexcept { return variables_->size(); }

  /// Of the arc in this direction.
  [[nodiscard]] double arc(Index parent, Index child) const {
    return values_.at(std::size_t{child} * size() + parent);
  }
  /// By name. Throws `InvalidArgument` for an unknown one.
  [[nodiscard]] double arc(std::string_view parent, std::string_view child) const {
    return arc(variables_->at(parent).index(), variables_->at(child).index());
  }
  /// Of an arc in either.
  template <typename Name>
  requires std::integral<Name> || std::convertible_to<Name, std::string_view>
  [[nodiscard]] double edge(Name a, std::type_identity_t<Name> b) const { return arc(a, b) + arc(b, a); }

  /// The pairs whose `edge` is at least this: as an arc if one direction has over two thirds of that.
  [[nodiscard]] Pdag graph(double threshold = 0.5) const {
    Pdag graph{size()};
    for (Index a = 0; a < size(); ++a) {
      for (Index b = 0; b < a; ++b) {
        if (edge(a, b) < threshold || edge(a, b) == 0) continue;
        arc(a, b) > 2 * arc(b, a)   ? graph.set_arc(a, b)
        : arc(b, a) > 2 * arc(a, b) ? graph.set_arc(b, a)
                                    : graph.set_edge(a, b);
      }
    }
    return graph;
  }

  /// For learners.
  void add(Index parent, Index child, double amount) noexcept {
    values_[std::size_t{child} * size() + parent] += amount;
  }

 private:
  std::shared_ptr<const Registry> variables_;
  std::vector<double> values_;
};

/// The options of `bootstrap`.
struct BootstrapOptions {
  std::size_t replicates = 200;  ///< Resampled data sets, each of as many rows as the data.
  std::uint64_t seed = 0;        ///< The same seed gives the same result.
  /// Zero means all. The result does not depend on it. The search must have no progress callback of its own.
  unsigned threads = 0;
  /// Its value is the share that is done.
  ProgressCallback progress{};
};

/// The share of resampled data sets on which a search finds each arc. An arc that the learned class and the
/// constraints leave undirected counts half each way. Whole weights count as so many rows; others stay with
/// their rows.
template <StructureSearch Search>
[[nodiscard]] ArcStrengths bootstrap(const Search& search, const Dataset& given,
                                     const BootstrapOptions& options = {}) {
  const Dataset data = given.with_counts_expanded();
  detail::require_option(options.replicates > 0, "replicates", "at least 1", 0);
  std::vector<Pdag> graphs;
  do {
    const std::size_t first = graphs.size();
    graphs.resize(std::min(first + 16, options.replicates));
    parallel_for(graphs.size() - first, data.is_sharded() ? 1 : options.threads,
                 [&](std::size_t begin, std::size_t end) {
                   for (std::size_t replicate = first + begin; replicate < first + end; ++replicate) {
                     RandomStream random = RandomStream{options.seed}.substream(replicate);
                     std::vector<std::size_t> rows(data.size());
                     for (std::size_t& row : rows) row = static_cast<std::size_t>(random() % rows.size());
                     const auto graph = search.learn(data.select(rows));
                     if constexpr (std::same_as<decltype(graph), const Dag>) {
                       graphs[replicate] = cpdag(graph);
                     } else {
                       graphs[replicate] = graph;
                     }
                   }
                 });
  } while (detail::goes_on(options.progress, graphs.size(),
                           static_cast<double>(graphs.size()) / static_cast<double>(options.replicates)) &&
           graphs.size() < options.replicates);
  ArcStrengths strengths{data.shared_variables()};
  const double share = 1 / static_cast<double>(graphs.size());
  const learning::ArcRules<> rules{data.variables(), learning::options_of(search).constraints};
  for (const Pdag& learned : graphs) {
    const Pdag graph = rules.to_columns(rules.directed(learned));
    for (Index child = 0; child < graph.size(); ++child) {
      for (const Index parent : graph.parents(child)) strengths.add(parent, child, share);
      for (const Index other : graph.neighbours(child)) strengths.add(other, child, share / 2);
    }
  }
  return strengths;
}

/// The options of `arc_posteriors`.
struct OrderMcmcOptions {
  /// Without a limit on parents, it is 3.
  Constraints constraints{};
  /// Orders that are averaged, one for each sweep of as many proposals as there are variables.
  std::size_t samples = 5000;
  std::size_t burn_in = 1000;  ///< Sweeps before those.
  /// A variable's parents are among so many candidates: its neighbours in the best graph found, and then those
  /// that gain most on their own. At most 30.
  Index candidates = 12;
  std::uint64_t seed = 0;  ///< The same seed gives the same result.
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the log weight of the current order.
  ProgressCallback progress{};
};

namespace learning {

/// Friedman and Koller's chain over orders, each of which sums over all its DAGs.
template <ScorePolicy Score>
class OrderChain {
 public:
  OrderChain(FamilyScorer<Score>& scorer, const Dag& start, Index candidates)
      : space_(scorer.space), families_(space_.size()), places_(space_.size()) {
    for (Index child = 0; child < space_.size(); ++child) choose_candidates(scorer, start, child, candidates);
    const Index limit = space_.max_parents() == no_index ? 3 : space_.max_parents();
    space_.for_each(space_.size(), 100, [&](Counter<>& counter, Index child) {
      Family& family = families_[child];
      for_each_parent_set(scorer, child, family.candidates, limit, -HUGE_VAL,
                          [&](const std::vector<Index>& parents, std::uint32_t bits) {
                            family.sets.push_back({scorer.score(counter, child, parents), bits});
                          });
      std::ranges::stable_sort(family.sets, std::greater{}, &ScoredSet::score);
    });
    // In the order of names wherever the graph leaves a choice.
    Dag by_name{space_.size()};
    for (Index child = 0; child < space_.size(); ++child) {
      for (const Index parent : start.parents(space_.column(child)))
        static_cast<void>(by_name.add_arc(space_.vertex(parent), child));
    }
    order_ = topological_order(by_name);
    for (Index place = 0; place < order_.size(); ++place) places_[order_[place]] = place;
  }

  /// Proposes to swap two variables, by turns anywhere and side by side. Returns the log weight.
  double sweep(RandomStream& random) {
    for (Index step = 0; step < space_.size() && space_.size() > 1; ++step) {
      // Without pauses, a chain that accepts every swap is periodic.
      if (random.below(8) == 0) continue;
      const Index first = random.below(space_.size() - 1);
      const Index last = first + 1 + (step % 2 == 0 ? 0 : random.below(space_.size() - 1 - first));
      const double before = log_weight(first, last);
      swap(first, last);
      if (!(std::log(random.uniform()) < log_weight(first, last) - before)) swap(first, last);
    }
    return space_.size() == 0 ? 0 : log_weight(0, space_.size() - 1);
  }

  /// Calls `add(parent, child, probability)` given the current order.
  template <typename Add>
  void for_each_arc(const Add& add) {
    for (Index child = 0; child < space_.size(); ++child) {
      const double total = log_weight(child);
      for (const Index parent : space_.required()[child]) add(parent, child, 1);
      for_each_set(child, earlier_candidates(child), [&](const ScoredSet& set) {
        for (std::uint32_t bits = set.bits; bits != 0; bits &= bits - 1)
          add(families_[child].candidates[static_cast<std::size_t>(std::countr_zero(bits))], child,
              std::exp(set.score - total));
      });
    }
  }

 private:
  struct Family {
    std::vector<Index> candidates;
    std::vector<ScoredSet> sets;
    std::unordered_map<std::uint32_t, double> log_weights;  // By the candidates that are earlier.
  };

  void choose_candidates(FamilyScorer<Score>& scorer, const Dag& start, Index child, Index count) {
    std::vector<Index>& candidates = families_[child].candidates = optional_parents(space_, child);
    std::ranges::stable_sort(candidates, std::greater{}, [&](Index parent) {
      const bool is_adjacent = start.has_arc(space_.column(parent), space_.column(child)) ||
                               start.has_arc(space_.column(child), space_.column(parent));
      return std::pair{is_adjacent, scorer.cached(child, space_.required()[child], parent)};
    });
    candidates.resize(std::min<std::size_t>(candidates.size(), count));
  }

  void swap(Index first, Index last) noexcept {
    std::swap(order_[first], order_[last]);
    std::swap(places_[order_[first]], places_[order_[last]]);
  }

  [[nodiscard]] std::uint32_t earlier_candidates(Index child) const noexcept {
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < families_[child].candidates.size(); ++i)
      bits |= (places_[families_[child].candidates[i]] < places_[child] ? 1U : 0U) << i;
    return bits;
  }

  /// The sets within `earlier`, the best first, until they no longer count.
  template <typename Visit>
  void for_each_set(Index child, std::uint32_t earlier, const Visit& visit) const {
    double floor = -HUGE_VAL;
    for (auto set = families_[child].sets.begin(); set != families_[child].sets.end() && set->score > floor;
         ++set) {
      if ((set->bits & ~earlier) != 0) continue;
      floor = std::max(floor, set->score - 30);
      visit(*set);
    }
  }

  double log_weight(Index child) {
    if (std::ranges::any_of(space_.required()[child],
                            [&](Index parent) { return places_[parent] > places_[child]; }))
      return -HUGE_VAL;
    const auto [place, is_new] = families_[child].log_weights.try_emplace(earlier_candidates(child), -HUGE_VAL);
    if (is_new)
      for_each_set(child, place->first,
                   [&sum = place->second](const ScoredSet& set) { sum = -SoftMinSum::add(-sum, -set.score); });
    return place->second;
  }

  double log_weight(Index first, Index last) {
    double sum = 0;
    for (Index place = first; place <= last; ++place) sum += log_weight(order_[place]);
    return sum;
  }

  SearchSpace<>& space_;
  std::vector<Family> families_;
  std::vector<Index> order_;
  std::vector<Index> places_;
};

}  // namespace learning

/// Each arc's posterior probability, by MCMC over orders. The score is the log marginal likelihood, and the
/// prior is uniform over pairs of an order and a DAG that agrees with it, which favours DAGs with many orders.
template <ScorePolicy Score = BDeu>
[[nodiscard]] ArcStrengths arc_posteriors(const Dataset& data, const Score& score = {},
                                          const OrderMcmcOptions& options = {}) {
  detail::require_option(options.samples > 0, "samples", "at least 1", 0);
  detail::require_option(options.candidates <= 30, "candidates", "at most 30", options.candidates);
  const SearchOptions quiet{
      .constraints = options.constraints, .seed = options.seed, .threads = options.threads};
  learning::SearchSpace<> space{data, quiet};
  learning::FamilyScorer<Score> scorer{space, score};
  learning::OrderChain<Score> chain{scorer, OrderSearch<Score>{score, quiet}.learn(data), options.candidates};
  RandomStream random{options.seed};
  ArcStrengths sums{data.shared_variables()};
  double samples = 0;
  for (std::size_t sweep = 0, goes = 1; goes != 0 && sweep < options.burn_in + options.samples; ++sweep) {
    goes = detail::goes_on(options.progress, sweep + 1, chain.sweep(random)) ? 1 : 0;
    if (sweep < options.burn_in && goes != 0) continue;
    chain.for_each_arc([&](Index parent, Index child, double probability) {
      sums.add(space.column(parent), space.column(child), probability);
    });
    ++samples;
  }
  ArcStrengths means{data.shared_variables()};
  for (Index child = 0; child < sums.size(); ++child) {
    for (Index parent = 0; parent < sums.size(); ++parent)
      means.add(parent, child, sums.arc(parent, child) / samples);
  }
  return means;
}

}  // namespace sepset
