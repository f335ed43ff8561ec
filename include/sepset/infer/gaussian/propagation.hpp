#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "sepset/infer/gaussian/quadratic.hpp"

namespace sepset::gaussian {

/// Belief propagation between sites and factors. Every function is the upper half of a square matrix over
/// (x, -1), as in `InformationForm`. A factor is a term over several sites, or the precision between two.
template <typename T>
class Propagation {
 public:
  Quadratic<T> problem;  ///< All but those terms.

  Propagation(const GaussianTerms& terms, const Evidence& evidence)
      : problem(terms, evidence,
                [&](const Quadratic<T>& own, Index term) { return sites_of(own, terms, term).size() < 2; }) {
    for (Index site = 0; site < problem.sites(); ++site) add_site(site);
    for (Index term = 0; term < terms.size(); ++term) {
      const PlainVector<Index> sites = sites_of(problem, terms, term);
      if (sites.size() < 2) continue;
      double* const matrix = add_factor(sites);
      problem.log_scale +=
          problem.for_each_row(terms, term, [&](std::span<const Index> free, const double* row) {
            InformationForm<T>::add_row({matrix, free.size() + 1, 0}, row);
          });
    }
  }

  [[nodiscard]] bool is_forest() const {
    detail::DisjointSets groups{problem.sites()};
    for (Index factor = 0; factor < scopes_.size(); ++factor) {
      for (const Index site : scopes_[factor].subspan(1)) {
        if (!groups.join(scopes_[factor][0], site)) return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool has_diverged() const noexcept { return has_diverged_; }

  void reset() {
    has_diverged_ = false;
    beliefs_ = unaries_;
    for (Index factor = 0; factor < scopes_.size(); ++factor) {
      double* message = messages(factor);
      for (const Index site : scopes_[factor]) message = std::fill_n(message, area(site), 0.0);
    }
  }

  /// Returns the largest change of a message, relative to its site's belief; infinity if it diverges.
  double sweep(bool backwards, double damping) {
    double residual = 0;
    for (Index step = 0; step < scopes_.size(); ++step) {
      const Index factor = backwards ? scopes_.size() - 1 - step : step;
      double* message = messages(factor);
      for (std::size_t end = 0; end < scopes_[factor].size(); ++end) {
        const Index site = scopes_[factor][end];
        const FrontView joint =
            places_[factor].side == 3 ? gather_pair(factor, end) : gather(factor, end, false);
        has_diverged_ = !integrate(joint);
        if (has_diverged_) return HUGE_VAL;
        residual = std::max(residual, send(joint, site, message, damping));
        message += area(site);
      }
    }
    return std::sqrt(residual);
  }

  /// Fills in the beliefs, and returns the Bethe estimate. Throws `SearchFailed` at one that is improper.
  double report(RealMarginals& marginals, std::span<const Index> targets) {
    double estimate = problem.log_scale;
    PlainVector<double> degrees(problem.sites());
    const auto log_integral = [&](double* matrix, std::size_t side, Index site) {
      double sum = kernel::cholesky(matrix, side, side - 1) == side - 1 ? -matrix[side * side - 1] / 2 : NAN;
      for (std::size_t pivot = 0; pivot + 1 < side; ++pivot)
        sum += log_two_pi / 2 - std::log(matrix[pivot * (side + 1)]);
      if (!std::isfinite(sum))
        detail::fail<SearchFailed>(
            {"belief propagation diverged at ",
             marginals.variables().coordinate_name(problem.coordinates[problem.first(site)]),
             "; use more damping or restarts, or JunctionTree"});
      return sum;
    };
    for (Index factor = 0; factor < scopes_.size(); ++factor) {
      const FrontView joint = gather(factor, 0, true);
      estimate += log_integral(joint.values, joint.side, scopes_[factor][0]);
      for (const Index site : scopes_[factor]) ++degrees[site];
    }
    PlainVector<double> means(problem.coordinates.size());
    for (Index site = 0; site < problem.sites(); ++site) {
      const std::size_t size = problem.size(site);
      double* const belief = &beliefs_[site_firsts_[site]];
      estimate += (1 - degrees[site]) * log_integral(belief, size + 1, site);
      for (std::size_t i = 0; i < size; ++i) means[problem.first(site) + i] = belief[i * (size + 1) + size];
      kernel::back_substitute(belief, size + 1, size, size, &means[problem.first(site)]);
    }
    problem.report(marginals, targets, means, [&](Index site, Index i) {
      return inverse_column(&beliefs_[site_firsts_[site]], problem.size(site) + std::size_t{1},
                            problem.size(site), i);
    });
    return estimate;
  }

 private:
  struct Places {
    std::size_t matrix;
    std::size_t side;
  };

  static PlainVector<Index> sites_of(const Quadratic<T>& problem, const GaussianTerms& terms, Index term) {
    PlainVector<Index> sites;
    for (const Index coordinate : terms.coordinates(term)) {
      if (!problem.is_free(coordinate)) continue;
      const Index site = problem.site_of[problem.locals[coordinate]];
      if (sites.empty() || sites.back() != site) sites.push_back(site);
    }
    return sites;
  }

  [[nodiscard]] std::size_t area(Index site) const noexcept {
    return (problem.size(site) + std::size_t{1}) * (problem.size(site) + 1);
  }
  /// They follow the factor's matrix.
  double* messages(Index factor) noexcept {
    return &numbers_[places_[factor].matrix + places_[factor].side * places_[factor].side];
  }

  double* add_factor(std::span<const Index> sites) {
    Places place{numbers_.size(), 1};
    std::size_t room = 0;
    for (const Index site : sites) {
      place.side += problem.size(site);
      room += area(site);
    }
    scopes_.append(sites);
    places_.push_back(place);
    numbers_.resize(numbers_.size() + place.side * place.side + room);
    joint_.resize(std::max(joint_.size(), place.side * place.side));
    floors_.resize(std::max(floors_.size(), place.side));
    columns_.resize(floors_.size());
    return &numbers_[place.matrix];
  }

  /// Its own function, and its factors with later sites.
  void add_site(Index site) {
    const std::size_t size = problem.size(site);
    site_firsts_.push_back(unaries_.size());
    unaries_.resize(unaries_.size() + area(site));
    std::map<Index, Index> factors;
    for (Index i = 0; i < size; ++i) {
      double* const row = &unaries_[site_firsts_[site] + i * (size + 1)];
      row[size] = problem.information[problem.first(site) + i];
      problem.for_each_in_row(problem.first(site) + i, [&](Index column, double value) {
        const Index other = problem.site_of[column];
        if (other == site) row[column - problem.first(site)] = value;
        if (other <= site) return;
        if (factors.try_emplace(other, scopes_.size()).second) add_factor(std::array{site, other});
        const Places& place = places_[factors[other]];
        numbers_[place.matrix + i * place.side + size + column - problem.first(other)] = value;
      });
    }
  }

  /// The factor times what the other sites tell it, or all of them, with the site at `end` last.
  FrontView gather(Index factor, std::size_t end, bool takes_all) {
    const std::span<const Index> sites = scopes_[factor];
    const std::size_t side = places_[factor].side;
    const FrontView joint{joint_.data(), side, side - 1 - problem.size(sites[end])};
    for (std::size_t axis = 0, column = 0, next = 0; axis < sites.size(); ++axis) {
      for (std::size_t i = 0; i < problem.size(sites[axis]); ++i)
        columns_[column++] = axis == end ? joint.pivots + i : next++;
    }
    columns_[side - 1] = side - 1;
    const double* const matrix = &numbers_[places_[factor].matrix];
    for (std::size_t i = 0; i < side; ++i) {
      for (std::size_t j = i; j < side; ++j)
        joint.row(std::min(columns_[i], columns_[j]))[std::max(columns_[i], columns_[j])] =
            matrix[i * side + j];
    }
    const double* message = messages(factor);
    for (std::size_t axis = 0, column = 0; axis < sites.size(); message += area(sites[axis++])) {
      const std::size_t size = problem.size(sites[axis]);
      const double* const belief = &beliefs_[site_firsts_[sites[axis]]];
      const std::size_t first = columns_[std::exchange(column, column + size)];
      for (std::size_t i = 0; i < size && (takes_all || axis != end); ++i) {
        double* const row = joint.row(first + i);
        floors_[first + i] = 1e-13 * (std::abs(row[first + i]) + std::abs(belief[i * (size + 2)]));
        for (std::size_t j = i; j <= size; ++j)
          row[j < size ? first + j : side - 1] += belief[i * (size + 1) + j] - message[i * (size + 1) + j];
      }
    }
    return joint;
  }

  /// `gather` for two scalars, which is most of the work on a grid.
  FrontView gather_pair(Index factor, std::size_t end) noexcept {
    const std::size_t other = 1 - end;
    const double* const matrix = &numbers_[places_[factor].matrix];
    const double* const message = matrix + 9 + 4 * other;
    const double* const belief = &beliefs_[site_firsts_[scopes_[factor][other]]];
    double* const joint = joint_.data();
    joint[0] = matrix[4 * other] + (belief[0] - message[0]);
    joint[1] = matrix[1];
    joint[2] = matrix[3 * other + 2] + (belief[1] - message[1]);
    joint[4] = matrix[4 * end];
    joint[5] = matrix[3 * end + 2];
    floors_[0] = 1e-13 * (std::abs(matrix[4 * other]) + std::abs(belief[0]));
    if (!(joint[0] > floors_[0])) return {joint, 3, 1};
    const double gain = joint[1] / joint[0];
    joint[0] = joint[4] - gain * joint[1];
    joint[1] = joint[5] - gain * joint[2];
    return {joint, 2, 0};
  }

  /// A direction on which nothing has been said yet is passed over. A negative one has no integral.
  bool integrate(const FrontView& joint) noexcept {
    for (std::size_t pivot = 0; pivot < joint.pivots; ++pivot) {
      if (!(joint.row(pivot)[pivot] >= -floors_[pivot])) return false;
      if (joint.row(pivot)[pivot] > floors_[pivot]) kernel::eliminate_pivot(joint.values, joint.side, pivot);
    }
    return true;
  }

  /// Returns the square of the change.
  double send(const FrontView& joint, Index site, double* message, double damping) noexcept {
    const std::size_t size = problem.size(site);
    double* const belief = &beliefs_[site_firsts_[site]];
    double residual = 0;
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = i; j <= size; ++j) {
        const std::size_t at = i * (size + 1) + j;
        const double change = joint.row(joint.pivots + i)[joint.pivots + j] - message[at];
        message[at] += (1 - damping) * change;
        belief[at] += (1 - damping) * change;
        const double excess = std::abs(change) - 1e-14 * std::abs(belief[at]);
        if (excess > 0)
          residual = std::max(
              residual,
              excess * excess / std::abs(belief[i * (size + 2)] * (j < size ? belief[j * (size + 2)] : 1)));
        if (!std::isfinite(change)) return HUGE_VAL;
      }
    }
    return residual;
  }

  bool has_diverged_ = false;
  IndexLists scopes_;
  PlainVector<Places> places_;
  PlainVector<double> numbers_;
  PlainVector<std::size_t> site_firsts_;
  PlainVector<double> unaries_;
  PlainVector<double> beliefs_;
  PlainVector<double> joint_;
  PlainVector<double> floors_;
  PlainVector<std::size_t> columns_;
};

}  // namespace sepset::gaussian
