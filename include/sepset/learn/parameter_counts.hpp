#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sepset/data/counter.hpp"
#include "sepset/learn/data_checks.hpp"
#include "sepset/learn/priors.hpp"
#include "sepset/model/bayesian_network.hpp"

namespace sepset {

/// A network that may lack its tables: its variables, arcs and ties.
template <typename M>
concept NetworkStructure = DirectedModel<M> && requires(const M& net, const Variable<>& variable) {
  { net.tie_of(variable) } -> std::same_as<Index>;
  { net.graph() } -> std::same_as<const Dag&>;
};

namespace learning {

/// Gives an empty network these variables and arcs. With parents first no arc needs a search for a cycle, now
/// or when its table is set.
template <HasVariables Owner, DirectedModel Network>
void copy_graph(const Dag& dag, const Owner& owner, Network& net) {
  net.share_variables(owner);
  for (const Index child : topological_order(dag)) {
    for (const Index parent : dag.parents(child)) net.add_arc(net.variables()[parent], net.variables()[child]);
  }
}

}  // namespace learning

/// A DAG over a data set's variables, as a network without tables. Throws `InvalidArgument` if its size
/// differs.
template <std::same_as<Dag> G>
[[nodiscard]] auto network_of(const G& dag, const Dataset& data) {
  learning::require_vertex_per_column(dag.size(), data);
  std::conditional_t<std::same_as<G, Dag>, BayesianNetwork<>, G> net;
  learning::copy_graph(dag, data, net);
  return net;
}

/// Configurations of a variable's parents that no row of the data has.
struct UnseenRows {
  Variable<> variable;  ///< The child.
  std::size_t count;    ///< How many configurations.
  std::string first;    ///< Such as "rain=true, wind=high".
};

/// The counts of a network's families, to which data can be added at any time. Tied tables share their counts.
template <PriorPolicy Prior = MaximumLikelihood, NetworkStructure Network = BayesianNetwork<>>
class ParameterCounts {
 public:
  /// Throws `InvalidModel` for a table past `max_table_entries`.
  template <NetworkStructure Structure>
  explicit ParameterCounts(const Structure& structure, const Prior& prior = {}) {
    learning::copy_graph(structure.graph(), structure, blank_);
    std::map<Index, Index> first_of_tie;
    for (const Variable<>& variable : structure.variables()) {
      const Scope parents = structure.parents(variable);
      families_.append((variable | parents).scope.indices_in(structure.variables()));
      const Index tie = structure.tie_of(variable);
      leaders_.push_back(tie == no_index ? variable.index()
                                         : first_of_tie.try_emplace(tie, variable.index()).first->second);
      const std::size_t rows = leaders_.back() == variable.index() ? entry_count(parents.extents()) : 0;
      if (saturating_product(rows, variable.cardinality()) > max_table_entries)
        detail::fail<InvalidModel>(
            {"the table of '", variable.name(), "' would have more than ", max_table_entries, " entries"});
      std::vector<double>& own = priors_.emplace_back();
      for (std::size_t row = 0; row < rows; ++row) {
        for (State state = 0; state < variable.cardinality(); ++state)
          own.push_back(learning::prior_count(prior, {variable, row, state, rows}));
      }
      counts_.emplace_back(own.size());
    }
  }

  /// The network's.
  [[nodiscard]] const Registry& variables() const noexcept { return blank_.variables(); }

  /// Adds complete rows, whose columns are matched by name and label. Throws `InvalidArgument` for a missing
  /// cell.
  void add(const Dataset& rows) {
    std::optional<Dataset> matched;
    const Dataset& data = rows.is_over(variables()) ? rows : matched.emplace(rows.matched_to(blank_));
    learning::require_complete(data, "counting", "fit uses EM for those");
    add_available(data);
  }

  /// For each family, the rows that have all of its variables. The data must be over the network's variables.
  void add_available(const Dataset& data) {
    const RowSets<> sets{data};
    Counter<> counter{sets};
    for (Index variable = 0; variable < families_.size(); ++variable)
      add(variable, counter.count(families_[variable]));
  }

  /// Adds to the counts of a variable's table.
  void add(Index variable, std::span<const double> counts) noexcept {
    for (std::size_t i = 0; i < counts.size(); ++i) counts_[leaders_[variable]][i] += counts[i];
  }

  /// Multiplies the counts, but not the prior: by zero to start again, or by less than one to forget old data.
  void scale(double factor) {
    detail::require_option(SumProduct::is_valid(factor), "factor", "finite and not negative", factor);
    for (std::vector<double>& table : counts_) {
      for (double& count : table) count *= factor;
    }
  }

  /// The estimates. A row without counts is its prior or, without that, uniform.
  [[nodiscard]] Network network() const {
    Network net = blank_;
    for (Index variable = 0; variable < families_.size(); ++variable) {
      const Family<dynamic, dynamic> family{Scope{variables(), families_[variable]}};
      leaders_[variable] == variable ? net.set_cpt(family, estimate(variable))
                                     : net.tie_cpt(family, variables()[leaders_[variable]]);
    }
    return net;
  }

  /// The sum of each prior count times the log of its entry in `net`: what EM adds to the log-likelihood.
  [[nodiscard]] double log_prior(const Network& net) const {
    double sum = 0;
    net.for_each_factor([&](std::span<const Index> family, const Table<>& table, Index /*id*/) {
      const std::vector<double>& prior = priors_[family.back()];
      for (std::size_t i = 0; i < prior.size(); ++i)
        sum += prior[i] > 0 ? prior[i] * std::log(table.values()[i]) : 0;
    });
    return sum;
  }

  /// An entry for each table with rows that have no counts.
  [[nodiscard]] std::vector<UnseenRows> unseen_rows() const {
    std::vector<UnseenRows> unseen;
    for (const Variable<>& variable : variables()) {
      const std::span<const double> counts = counts_[variable.index()];
      const std::span<const Index> family = families_[variable.index()];
      for (std::size_t first = 0; first < counts.size(); first += variable.cardinality()) {
        if (std::ranges::any_of(counts.subspan(first, variable.cardinality()),
                                [](double count) { return count > 0; }))
          continue;
        if (unseen.empty() || !(unseen.back().variable == variable))
          unseen.push_back(
              {variable, 0,
               variables().entry_name(family.first(family.size() - 1), first / variable.cardinality())});
        ++unseen.back().count;
      }
    }
    return unseen;
  }

  /// For learners: the counts of a variable's table, which are empty if it is tied to an earlier one.
  [[nodiscard]] std::span<double> counts(Index variable) noexcept { return counts_[variable]; }

 private:
  [[nodiscard]] std::vector<double> estimate(Index variable) const {
    const Index states = variables().cardinalities()[variable];
    std::vector<double> table = counts_[variable];
    for (std::size_t first = 0; first < table.size(); first += states) {
      double total = 0;
      for (std::size_t i = first; i < first + states; ++i) total += table[i] += priors_[variable][i];
      for (std::size_t i = first; i < first + states; ++i)
        table[i] = total > 0 ? table[i] / total : 1.0 / states;
    }
    return table;
  }

  Network blank_;
  IndexLists families_;
  std::vector<Index> leaders_;  // The first variable with the same table.
  std::vector<std::vector<double>> counts_;
  std::vector<std::vector<double>> priors_;
};

}  // namespace sepset
