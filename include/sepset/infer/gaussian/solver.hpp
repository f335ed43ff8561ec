#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sepset/core/buffer.hpp"
#include "sepset/core/random.hpp"
#include "sepset/infer/gaussian/forms.hpp"
#include "sepset/infer/gaussian/query_plan.hpp"
#include "sepset/infer/gaussian_posterior.hpp"

namespace sepset::gaussian {

[[noreturn]] SEPSET_COLD inline void refuse_improper(const Registry& variables, Index coordinate) {
  detail::fail<InvalidModel>({"the model is singular or improper at ", variables.coordinate_name(coordinate),
                              ": to the precision of double, nothing gives it a finite, positive variance"});
}

/// The numbers of a query.
struct Buffers {
  PlainVector<double> values;  ///< Of each coordinate: observed, or else the latest solution.
  PlainVector<State> states;
  PlainVector<Index> positions;    ///< Of each coordinate, in the current front.
  PlainVector<double> precisions;  ///< The diagonal, for fields.
  PlainVector<Index> places;
  detail::Buffer<double> rows;
  detail::Buffer<double> stack;
  detail::Buffer<double> front;
  PlainVector<double> scratch;
};

/// The passes over one part's tree, under the discrete states in the buffers.
template <typename Form, typename Plan>
class Solver {
 public:
  struct Totals {
    double log_integral = 0;
    double log_peak = 0;
  };

  Solver(const GaussianTerms& terms, const Registry& variables, const Plan& plan,
         const typename Plan::Part& part, Buffers& buffers) noexcept
      : terms_(terms),
        variables_(variables),
        plan_(plan),
        part_(part),
        fronts_(part.fronts),
        buffers_(buffers) {}

  /// Throws `InvalidModel` at a coordinate that has no finite variance.
  SEPSET_NOINLINE Totals eliminate() {
    Totals totals;
    double volume = 1;  // Of the standard deviations so far, which go into the log when this nears the limits.
    for (Index number = 0; number < fronts_.size(); ++number) {
      const FrontView front = open(number, 1);
      for (std::size_t i = 0; i < front.side; ++i) std::fill(front.row(i) + i, front.row(i + 1), 0.0);
      for (Index child = fronts_.children().first(number); child != no_index;
           child = fronts_.children().next(child)) {
        find_places(child).push_back(to_index(front.side - 1));
        Form::add_message(front, message(child), buffers_.places, buffers_.scratch.data());
      }
      for_each_item(number, [&](Index item) {
        if (item < terms_.size()) {
          totals.log_peak += add_term(front, item);
        } else if (item < Plan::first_block(terms_)) {
          add_entry(front, terms_.entries[item - terms_.size()]);
        }
      });
      if (const std::size_t failed = Form::eliminate(front); failed < front.pivots)
        refuse_improper(variables_, fronts_.members(number)[failed]);
      for (std::size_t pivot = 0; pivot < front.pivots; ++pivot) {
        if (!(volume > 1e-100 && volume < 1e100)) totals.log_integral += std::log(std::exchange(volume, 1.0));
        volume *= 2.5066282746310005 / front.row(pivot)[pivot];
        std::copy(front.row(pivot) + pivot, front.row(pivot + 1), rows(number) + pivot * (front.side + 1));
      }
      const std::size_t left = front.side - front.pivots;
      for (std::size_t i = 0; i < left; ++i)
        std::copy(front.row(front.pivots + i) + front.pivots + i, front.row(front.pivots + i + 1),
                  message(number) + i * (left + 1));
    }
    totals.log_peak -= Form::misfit(*message(fronts_.size() - 1)) / 2;
    totals.log_integral += std::log(volume) + totals.log_peak;
    if (!std::isfinite(totals.log_integral))
      detail::fail<InvalidModel>({"the density of the evidence is out of the range of double"});
    return totals;
  }

  /// Sets the free coordinates to the solution of the rows, whose right sides become `side(d)`.
  template <std::invocable<double> Side>
  void solve(const Side& side) noexcept {
    double* const x = buffers_.scratch.data();
    for (Index number = fronts_.size(); number-- > 0;) {
      const std::span<const Index> members = fronts_.members(number);
      const std::size_t pivots = fronts_[number].pivots;
      const std::size_t stride = members.size() + 1;
      for (std::size_t i = 0; i < members.size(); ++i)
        x[i] = i < pivots ? side(rows(number)[(i + 1) * stride - 1]) : buffers_.values[members[i]];
      kernel::back_substitute(rows(number), stride, pivots, members.size(), x);
      for (std::size_t i = 0; i < pivots; ++i) buffers_.values[members[i]] = x[i];
    }
  }
  void find_means() noexcept {
    solve([](double side) { return side; });
  }

  /// Rounding can leave a singular model small pivots in place of zeros. A random deviation from the mean then
  /// comes out huge beside the spread that each coordinate has given the others.
  void require_proper() {
    RandomStream random{0};
    solve([&](double /*side*/) { return random() % 2 == 0 ? 1.0 : -1.0; });
    double sum = 0;
    std::pair<double, Index> worst{-1, 0};
    for (Index number = 0; number < fronts_.size(); ++number) {
      for (const Index coordinate : fronts_.members(number).first(fronts_[number].pivots)) {
        const double share =
            buffers_.values[coordinate] * buffers_.values[coordinate] * buffers_.precisions[coordinate];
        sum += share;
        worst = std::max(worst, {share, coordinate});
      }
    }
    if (!(sum < Form::largest_inverse)) refuse_improper(variables_, worst.second);
  }

  /// After `find_means`: mixes this configuration's moments into the blocks, with this share of the weight so
  /// far.
  SEPSET_NOINLINE void add_moments(MomentBlocks& blocks, double share) {
    for (Index number = fronts_.size(); number-- > 0;) {
      if (part_.is_wanted[number] == 0 && number + 1 < fronts_.size()) continue;
      const FrontView front = open(number, 0);
      if (front.side > 0) Form::extend(front, message(number), rows(number));
      for_each_item(number, [&](Index item) {
        if (const Index block = item - Plan::first_block(terms_); block < plan_.blocks.size())
          mix(front, plan_.blocks[block], blocks.edit(block), share);
      });
      for (Index child = fronts_.children().first(number); child != no_index;
           child = fronts_.children().next(child)) {
        if (part_.is_wanted[child] != 0)
          Form::restrict_to(front, find_places(child), message(child), buffers_.scratch.data());
      }
    }
  }

 private:
  [[nodiscard]] double* rows(Index number) const noexcept {
    return buffers_.rows.data() + part_.rows + fronts_[number].rows;
  }
  [[nodiscard]] double* message(Index number) const noexcept {
    return buffers_.stack.data() + fronts_[number].message;
  }
  [[nodiscard]] bool is_free(Index coordinate) const noexcept { return plan_.request.is_free[coordinate] != 0; }

  FrontView open(Index number, std::size_t extra) noexcept {
    const std::span<const Index> members = fronts_.members(number);
    for (Index i = 0; i < members.size(); ++i) buffers_.positions[members[i]] = i;
    return {buffers_.front.data(), members.size() + extra, fronts_[number].pivots};
  }

  PlainVector<Index>& find_places(Index child) {
    buffers_.places.clear();
    for (const Index coordinate : fronts_.separator(child))
      buffers_.places.push_back(buffers_.positions[coordinate]);
    return buffers_.places;
  }

  template <typename Visit>
  void for_each_item(Index number, const Visit& visit) const {
    for (Index scope = fronts_.scopes().first(number); scope != no_index; scope = fronts_.scopes().next(scope))
      visit(part_.items[scope]);
  }

  /// The column of z that a coordinate, or the constant, is a multiple of; and that multiple.
  [[nodiscard]] std::pair<std::size_t, double> column_of(const FrontView& front,
                                                         Index coordinate) const noexcept {
    if (coordinate == no_index) return {front.side - 1, 1};
    if (is_free(coordinate)) return {buffers_.positions[coordinate], 1};
    return {front.side - 1, -buffers_.values[coordinate]};
  }

  double add_term(const FrontView& front, Index term) noexcept {
    const GaussianTerms::Form form = terms_.form(term, buffers_.states, variables_.cardinalities());
    double* const row = buffers_.scratch.data();
    for (const double *value = form.values, *end = value + form.rows * (terms_.coordinates(term).size() + 1);
         value < end;) {
      std::fill_n(row, front.side, 0.0);
      for (const Index coordinate : terms_.coordinates(term)) {
        const auto [column, multiple] = column_of(front, coordinate);
        buffers_.precisions[coordinate] += *value * *value;
        row[column] += multiple * *value++;
      }
      row[front.side - 1] += *value++;
      Form::add_row(front, row);
    }
    return form.log_scale;
  }

  void add_entry(const FrontView& front, const GaussianTerms::Entry& entry) noexcept {
    const auto [a, first] = column_of(front, entry.row);
    const auto [b, second] = column_of(front, entry.column);
    if (entry.row == entry.column) buffers_.precisions[entry.row] += std::abs(entry.value);
    front.row(std::min(a, b))[std::max(a, b)] +=
        (a == b && entry.row != entry.column ? 2 : 1) * first * second * entry.value;
  }

  void mix(const FrontView& front, std::span<const Index> block, double* mean, double share) const {
    double* const covariance = mean + block.size();
    for (std::size_t i = 0; i < block.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        if (!is_free(block[i]) || !is_free(block[j])) continue;
        double& entry = covariance[i * block.size() + j];
        const double own = Form::covariance(front, buffers_.positions[block[i]], buffers_.positions[block[j]]);
        entry =
            share * own + (1 - share) * entry +
            share * (1 - share) * (buffers_.values[block[i]] - mean[i]) * (buffers_.values[block[j]] - mean[j]);
        if (!std::isfinite(covariance[j * block.size() + i] = entry)) refuse_improper(variables_, block[i]);
      }
    }
    for (std::size_t i = 0; i < block.size(); ++i) mean[i] += share * (buffers_.values[block[i]] - mean[i]);
  }

  const GaussianTerms& terms_;
  const Registry& variables_;
  const Plan& plan_;
  const typename Plan::Part& part_;
  const plan::Fronts& fronts_;
  Buffers& buffers_;
};

}  // namespace sepset::gaussian
