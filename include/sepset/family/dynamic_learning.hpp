#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "sepset/family/dynamic/slices.hpp"
#include "sepset/family/dynamic_bayesian_network.hpp"
#include "sepset/learn/fit.hpp"

namespace sepset {

namespace slices {

/// Copies the steps from `first` on into one row over several slices.
inline void copy_steps(const Dataset& sequence, std::size_t first, std::size_t count, Dataset& rows,
                       std::size_t row) {
  const Index n = sequence.variables().size();
  for (Index copy = 0; copy < count * n; ++copy)
    rows.edit_column(copy).set(row, sequence.column(copy % n)[first + copy / n]);
}

/// The expected counts of a two-slice network's tables, from whole sequences. Those of one length are the rows
/// of one batch, on a window of that many slices.
template <ExpectationPolicy Expectation, std::same_as<double> T = double>
class SequenceExpectation {
  using Inner = decltype(std::declval<Expectation>().engine(std::declval<Window<T>>()));

 public:
  struct Engines {
    std::vector<Window<T>> windows;
    std::vector<Inner> engines;

    template <DirectedModel Network>
    void update(const Network& two) {
      for (std::size_t i = 0; i < windows.size(); ++i) {
        windows[i].take_tables(two);
        engines[i].update(windows[i]);
      }
    }
  };

  template <SliceNetwork Network>
  SequenceExpectation(const DynamicBayesianNetwork<Network>& network, const std::vector<Dataset>& sequences,
                      Expectation expectation)
      : expectation_(std::move(expectation)) {
    std::map<std::size_t, std::vector<const Dataset*>> by_length;
    for (const Dataset& sequence : sequences) by_length[sequence.size()].push_back(&sequence);
    const Network two = network.unrolled(2);
    const Index n = network.variables().size();
    for (const auto& [length, members] : by_length) {
      const auto registry = detail::make_shared<Registry>();
      Window<T>& window = windows_.emplace_back(Window<T>{registry});
      for (Index copy = 0; copy < length * n; ++copy) {
        const Variable<>& variable = network.variables()[copy % n];
        registry->add(detail::text({variable.name(), "[", copy / n, "]"}), variable.cardinality());
        const Index table = copy < n ? copy : n + copy % n;
        window.add(family_of(two, table, [&](Index own) { return own + copy - table; }), table);
      }
      Dataset& rows = batches_.emplace_back(window, members.size());
      for (std::size_t row = 0; row < members.size(); ++row) copy_steps(*members[row], 0, length, rows, row);
    }
  }

  template <FactorGraphModel Network>
  [[nodiscard]] Engines engine(const Network& two) const {
    Engines all{windows_, {}};
    for (Window<T>& window : all.windows) {
      window.take_tables(two);
      all.engines.push_back(expectation_.engine(window));
    }
    return all;
  }

  [[nodiscard]] ExpectedCounts expect_all(const Engines& all, unsigned threads) const {
    std::vector<ExpectedCounts> parts(batches_.size());
    // Lengths are dealt out in turn, so that no thread gets all the long ones.
    const std::size_t hands = std::min<std::size_t>(thread_count(threads), parts.size());
    parallel_for(hands, threads, [&](std::size_t hand, std::size_t end) {
      for (; hand < end; ++hand) {
        for (std::size_t i = hand; i < parts.size(); i += hands) {
          const ExpectedCounts own =
              learning::RowBlocks<>{batches_[i]}.expect(expectation_, all.engines[i], all.windows[i], threads);
          add(own, all.windows[i].table_of, parts[i]);
        }
      }
    });
    ExpectedCounts sum;
    for (std::size_t i = 0; i < parts.size(); ++i) add(parts[i], all.windows[i].table_of, sum);
    return sum;
  }

 private:
  /// Adds each factor's counts to those of its table. A window's first factors are its tables, in order.
  static void add(const ExpectedCounts& part, const std::vector<Index>& table_of, ExpectedCounts& sum) {
    sum.log_partition += part.log_partition;
    for (std::size_t factor = 0; factor < part.factors.size(); ++factor) {
      if (table_of[factor] == sum.factors.size()) sum.factors.emplace_back(part.factors[factor].size());
      std::vector<double>& counts = sum.factors[table_of[factor]];
      for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += part.factors[factor][i];
    }
  }

  Expectation expectation_;
  std::vector<Window<T>> windows_;
  std::vector<Dataset> batches_;
};

}  // namespace slices

/// The network's tables from sequences of any lengths, each a data set with a row for each step. Columns,
/// priors, options and EM are those of `fit` for a network; a tolerance is for each step, and tables are
/// reported as `name[0]` and `name[1]`. Throws `InvalidArgument` for weighted or sharded rows.
template <SliceNetwork Network, PriorPolicy Prior = MaximumLikelihood,
          ExpectationPolicy Expectation = ExactExpectation>
[[nodiscard]] auto fit(const DynamicBayesianNetwork<Network>& network, const std::vector<Dataset>& sequences,
                       const Prior& prior = {}, const FitOptions& options = {},
                       const Expectation& expectation = {}) {
  const Network two = network.unrolled(2);
  const Index n = network.variables().size();
  std::vector<Dataset> matched;
  std::size_t steps = 0;
  bool is_complete = true;
  for (const Dataset& sequence : sequences) {
    if (sequence.is_weighted() || sequence.is_sharded())
      detail::fail<InvalidArgument>(
          {"the sequence at index ", &sequence - sequences.data(), " is weighted or sharded"});
    if (sequence.size() == 0) continue;
    steps += matched.emplace_back(sequence.matched_to(network)).size();
    is_complete = is_complete && matched.back().first_incomplete_variable() == no_index;
  }
  // A row for each step, with the one after it. A sequence's last row is incomplete.
  Dataset pairs{two, steps};
  Dataset starts{two, matched.size()};
  for (std::size_t i = 0, row = 0; i < matched.size(); ++i) {
    slices::copy_steps(matched[i], 0, 1, starts, i);
    for (std::size_t t = 0; t < matched[i].size(); ++t)
      slices::copy_steps(matched[i], t, t + 1 < matched[i].size() ? 2 : 1, pairs, row++);
  }
  const auto fitted = [&] {
    if (!is_complete)
      return fit(two, pairs, prior, options,
                 slices::SequenceExpectation<Expectation>{network, matched, expectation});
    ParameterCounts<Prior> counts{two, prior};
    counts.add_available(starts);
    const RowSets<> sets{pairs};
    Counter<> counter{sets};
    for (Index variable = n; variable < 2 * n; ++variable)
      counts.add(variable, counter.count(slices::family_of(two, variable, std::identity{})));
    if (options.report != nullptr) *options.report = {{.converged = true}, counts.unseen_rows()};
    return counts.network();
  }();
  return DynamicBayesianNetwork<std::remove_const_t<decltype(fitted)>>::from_two_slices(fitted, network);
}

}  // namespace sepset
