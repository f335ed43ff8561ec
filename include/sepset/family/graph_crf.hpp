#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sepset/family/chain/partial_sums.hpp"
#include "sepset/family/crf/features.hpp"
#include "sepset/learn/expectations.hpp"

namespace sepset {

/// One input of a `GraphCrf`: its output variables, and the features of the input at each factor over them.
class CrfGraph : public detail::VariableOwner<CrfGraph> {
 public:
  /// A factor's variables, by index, and its features.
  struct Site {
    std::vector<Index> scope;
    CrfFeatures features;
  };

  /// Throws `InvalidArgument` for a foreign variable, or a value that is not finite.
  void add_factor(const Scope& scope, CrfFeatures features) {
    for (const CrfFeature& feature : features) sequence::require_finite(feature, "factor", sites_.size());
    sites_.push_back({scope.indices_in(variables()), std::move(features)});
  }

  /// In the order in which they were added.
  [[nodiscard]] const std::vector<Site>& factors() const noexcept { return sites_; }

 private:
  friend VariableOwner<CrfGraph>;
  void variable_added() const noexcept {}

  std::vector<Site> sites_;
};

/// Variables that `labels` leaves unobserved are summed over.
struct LabelledGraph {
  CrfGraph graph;   ///< The input.
  Evidence labels;  ///< The wanted output.
};

/// A feature's weights, with the last variable fastest.
struct CrfTable {
  std::string feature;          ///< Its name.
  std::vector<Index> extents;   ///< The cardinalities of the factors that may name it.
  std::vector<double> weights;  ///< One for each configuration.

  /// Member by member.
  friend bool operator==(const CrfTable&, const CrfTable&) = default;
};

/// A conditional random field on any graph. Each feature has a table of weights, which all factors that name it
/// share, and a factor's log potential is the sum of its features' values times their tables.
template <std::same_as<FactorGraph<>> Field = FactorGraph<>>
class BasicGraphCrf {
  using T = typename Field::Scalar;

 public:
  /// Throws `InvalidModel` for a repeated feature, a table of the wrong size, or a weight that is not finite.
  explicit BasicGraphCrf(const std::vector<CrfTable>& tables = {}) {
    for (const CrfTable& table : tables) {
      if (features_.find(table.feature) != no_index)
        detail::fail<InvalidModel>({"feature '", table.feature, "' has two tables"});
      if (table.weights.size() != entry_count(table.extents))
        detail::fail<InvalidModel>({"feature '", table.feature, "' has ", table.weights.size(), " weights for ",
                                    entry_count(table.extents), " entries"});
      for (const T weight : table.weights) sequence::require_weight(weight, table.feature);
      add(table.feature, table.extents);
      std::copy_backward(table.weights.begin(), table.weights.end(), weights_.end());
    }
  }

  /// One for each feature.
  [[nodiscard]] std::vector<CrfTable> tables() const {
    std::vector<CrfTable> all;
    for (Index i = 0; i < features_.size(); ++i)
      all.push_back({features_.names()[i],
                     extents_[i],
                     {weights_.data() + starts_[i], weights_.data() + starts_[i + 1]}});
    return all;
  }

  /// The distribution of a graph's variables given its features, for any engine. Unknown features count for
  /// nothing. Throws `InvalidArgument` if a factor's shape is not that of a feature's table.
  [[nodiscard]] Field field(const CrfGraph& graph) const { return field(graph, uses_in(graph), weights_); }

  /// For `learn_crf`.
  template <ExpectationPolicy Expectation>
  void train(std::span<const LabelledGraph> examples, const CrfOptions& options,
             const Expectation& expectation) {
    if (examples.empty()) detail::fail<InvalidArgument>({"a CRF cannot be fitted to no labels"});
    std::vector<Prepared> prepared;
    std::vector<decltype(expectation.engine(std::declval<Field>()))> engines;
    for (const LabelledGraph& example : examples) {
      try {
        prepared.push_back(prepare(example));
      } catch (const InvalidArgument& error) {
        detail::fail<InvalidArgument>({"example ", prepared.size(), ": ", error.what()});
      }
      engines.push_back(expectation.engine(field(example.graph)));
    }
    // Equal weights would leave a hidden variable's states alike for ever.
    RandomStream random{0};
    if (std::any_of(prepared.begin(), prepared.end(), [](const Prepared& own) { return own.has_gaps; })) {
      for (T& weight : weights_) weight += 0.2 * (random.uniform() - 0.5);
    }
    sequence::PartialSums<T> parts{std::vector<std::size_t>(examples.size(), 1), 16};
    const auto sum = [&](std::span<const T> point, std::span<T> gradient) {
      const auto add = [&](std::size_t i, std::size_t end, std::span<T> own) {
        for (; i < end; ++i) {
          const Field model = field(examples[i].graph, prepared[i].uses, point);
          engines[i].update(model);
          add_counts(expectation.expect(engines[i], model, prepared[i].free), prepared[i].uses, 1, own);
          add_counts(expectation.expect(engines[i], model, prepared[i].clamped), prepared[i].uses, -1, own);
        }
      };
      const std::span<const T> sums = parts.sum(point.size() + 1, options.threads, add);
      std::copy_n(sums.begin(), gradient.size(), gradient.begin());
      return sums.back();
    };
    sequence::descend(weights_, examples.size(), options, sum);
  }

 private:
  struct Use {
    std::size_t factor;
    std::size_t first_weight;
    T value;
  };
  struct Prepared {
    std::vector<Use> uses;
    Dataset free;
    Dataset clamped;
    bool has_gaps;
  };

  static std::vector<Index> extents_of(const CrfGraph& graph, const CrfGraph::Site& site) {
    return Scope{graph.variables(), site.scope}.extents();
  }

  /// With weights of zero, unless it is known.
  void add(const std::string& feature, const std::vector<Index>& extents) {
    if (features_.add(feature) < extents_.size()) return;
    extents_.push_back(extents);
    weights_.resize(weights_.size() + entry_count(extents));
    starts_.push_back(weights_.size());
  }

  Prepared prepare(const LabelledGraph& example) {
    for (const CrfGraph::Site& site : example.graph.factors()) {
      for (const CrfFeature& feature : site.features) add(feature.name, extents_of(example.graph, site));
    }
    Dataset clamped{example.graph};
    clamped.push_back(example.labels);
    const bool has_gaps = clamped.first_incomplete_variable() != no_index;
    return {uses_in(example.graph), Dataset{example.graph, 1}, std::move(clamped), has_gaps};
  }

  /// In the order of the factors.
  [[nodiscard]] std::vector<Use> uses_in(const CrfGraph& graph) const {
    std::vector<Use> uses;
    for (std::size_t factor = 0; factor < graph.factors().size(); ++factor) {
      const CrfGraph::Site& site = graph.factors()[factor];
      const std::vector<Index> extents = extents_of(graph, site);
      for (const CrfFeature& feature : site.features) {
        const Index index = features_.find(feature.name);
        if (index == no_index) continue;
        if (extents_[index] != extents)
          detail::fail<InvalidArgument>({"the factor over (", graph.variables().name_list(site.scope),
                                         ") has another shape than the table of feature '", feature.name, "'"});
        uses.push_back({factor, starts_[index], feature.value});
      }
    }
    return uses;
  }

  static Field field(const CrfGraph& graph, std::span<const Use> uses, std::span<const T> weights) {
    Field model;
    model.share_variables(graph);
    auto use = uses.begin();
    for (std::size_t factor = 0; factor < graph.factors().size(); ++factor) {
      const Scope scope{graph.variables(), graph.factors()[factor].scope};
      std::vector<T> energies(entry_count(scope.extents()));
      for (; use != uses.end() && use->factor == factor; ++use) {
        for (std::size_t i = 0; i < energies.size(); ++i)
          energies[i] -= use->value * weights[use->first_weight + i];
      }
      model.add_factor(scope, std::move(energies), Entries::energies);
    }
    return model;
  }

  static void add_counts(const ExpectedCounts& counts, std::span<const Use> uses, T sign, std::span<T> sums) {
    sums.back() += sign * counts.log_partition;
    for (const Use& use : uses) {
      const std::vector<double>& marginal = counts.factors[use.factor];
      for (std::size_t i = 0; i < marginal.size(); ++i)
        sums[use.first_weight + i] += sign * use.value * marginal[i];
    }
  }

  sequence::NameIndex<> features_;
  std::vector<std::vector<Index>> extents_;
  std::vector<std::size_t> starts_{0};
  std::vector<T> weights_;
};
/// A CRF on any graph, in `double`.
using GraphCrf = BasicGraphCrf<>;

/// Maximises the penalised conditional likelihood by L-BFGS, with two inferences for each example and step.
/// Pass `BeliefExpectation{}` for graphs that are too wide for the junction tree.
template <ExpectationPolicy Expectation = ExactExpectation, std::same_as<GraphCrf> Crf = GraphCrf>
[[nodiscard]] Crf learn_crf(const std::vector<LabelledGraph>& examples, const CrfOptions& options = {},
                            const Expectation& expectation = {}) {
  Crf crf;
  crf.train(examples, options, expectation);
  return crf;
}

}  // namespace sepset
