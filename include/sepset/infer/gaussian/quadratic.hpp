#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sepset/graph/traversal.hpp"
#include "sepset/infer/gaussian/solver.hpp"

namespace sepset::gaussian {

/// A model under evidence, as exp(log_scale - x'Jx / 2 + h'x) over its free coordinates. Those of one variable
/// make a site.
template <typename T>
class Quadratic {
 public:
  PlainVector<double> values;  ///< Of all coordinates; NaN where they are free.
  PlainVector<Index> locals;   ///< Each coordinate's number among the free ones, or `no_index`.
  PlainVector<Index> coordinates;
  PlainVector<Index> site_of;  ///< For each free coordinate.
  PlainVector<Index> site_ends;
  Eigen::SparseMatrix<T> precision;
  PlainVector<double> information;
  double log_scale = 0;

  /// Terms for which `is_kept(term)` is false are left out.
  template <std::predicate<const Quadratic&, Index> IsKept>
  Quadratic(const GaussianTerms& terms, const Evidence& evidence, const IsKept& is_kept) {
    load_coordinates(evidence, values);
    number_coordinates(evidence.variables());
    std::vector<Eigen::Triplet<T>> entries;
    const auto add = [&](Index a, Index b, double value) {
      if (is_free(a) && is_free(b)) return static_cast<void>(entries.emplace_back(locals[a], locals[b], value));
      // The constant is a coordinate of value -1.
      const auto value_of = [&](Index coordinate) { return coordinate == no_index ? -1 : values[coordinate]; };
      if (is_free(a)) information[locals[a]] -= value * value_of(b);
      if (!is_free(a) && !is_free(b)) log_scale -= value * value_of(a) * value_of(b) / 2;
    };
    const auto add_both = [&](Index a, Index b, double value) {
      add(a, b, value);
      if (a != b) add(b, a, value);
    };
    for (const GaussianTerms::Entry& entry : terms.entries) add_both(entry.row, entry.column, entry.value);
    PlainVector<double> square;
    for (Index term = 0; term < terms.size(); ++term) {
      if (!is_kept(*this, term)) continue;
      // Its rows are summed first, or a vector would leave a cube of entries.
      square.clear();
      log_scale += for_each_row(terms, term, [&](std::span<const Index> free, const double* row) {
        square.resize((free.size() + 1) * (free.size() + 1));
        InformationForm<T>::add_row({square.data(), free.size() + 1, 0}, row);
      });
      free_.push_back(no_index);
      for (std::size_t i = 0; !square.empty() && i < free_.size(); ++i) {
        for (std::size_t j = i; j < free_.size(); ++j)
          add_both(free_[i], free_[j], square[i * free_.size() + j]);
      }
    }
    precision.resize(std::ssize(coordinates), std::ssize(coordinates));
    precision.setFromTriplets(entries.begin(), entries.end());
  }

  [[nodiscard]] bool is_free(Index coordinate) const noexcept {
    return coordinate != no_index && locals[coordinate] != no_index;
  }
  [[nodiscard]] Index sites() const noexcept { return to_index(site_ends.size()); }
  [[nodiscard]] Index first(Index site) const noexcept { return site == 0 ? 0 : site_ends[site - 1]; }
  [[nodiscard]] Index size(Index site) const noexcept { return site_ends[site] - first(site); }

  /// Calls `visit(column, value)`.
  template <typename Visit>
  void for_each_in_row(Index row, const Visit& visit) const {
    for (auto at = precision.outerIndexPtr()[row]; at < precision.outerIndexPtr()[row + 1]; ++at)
      visit(static_cast<Index>(precision.innerIndexPtr()[at]), precision.valuePtr()[at]);
  }

  /// Calls `visit(free coordinates, [A b])` for each row of a term under the evidence. Returns its log scale.
  template <typename Visit>
  double for_each_row(const GaussianTerms& terms, Index term, const Visit& visit) {
    const GaussianTerms::Form form = terms.form(term, {}, {});
    const double* value = form.values;
    for (std::size_t row = 0; row < form.rows; ++row) {
      free_.clear();
      row_.clear();
      double known = 0;
      for (const Index coordinate : terms.coordinates(term)) {
        if (is_free(coordinate)) free_.push_back(coordinate);
        is_free(coordinate) ? row_.push_back(*value++) : void(known += *value++ * values[coordinate]);
      }
      row_.push_back(*value++ - known);
      visit(std::span<const Index>{free_}, row_.data());
    }
    return form.log_scale;
  }

  /// A quick proof that J is positive definite: no row's other entries outweigh its diagonal, and each is
  /// connected to one where they fall short.
  [[nodiscard]] bool is_dominant() const {
    VertexFlags is_held(coordinates.size());
    IndexLists neighbours;
    for (Index row = 0; row < coordinates.size(); ++row) {
      double diagonal = 0;
      double others = 0;
      for_each_in_row(row, [&](Index column, double value) {
        column == row ? diagonal = value : others += std::abs(value);
        if (value != 0) neighbours.push(column);
      });
      neighbours.close();
      if (others > diagonal * (1 + 1e-15)) return false;
      is_held[row] = others < diagonal * (1 - 1e-6) ? 1 : 0;
    }
    flag_reachable(is_held, [&](Index row) { return neighbours[row]; });
    return std::ranges::count(is_held, 0) == 0;
  }

  /// Fills a block for each target, from the free coordinates' means and `covariances(site, i)`, which is a row
  /// of the site's matrix.
  template <typename Covariances>
  void report(RealMarginals& marginals, std::span<const Index> targets, std::span<const double> means,
              const Covariances& covariances) const {
    MomentBlocks& blocks = marginals.start(targets);
    for (Index block = 0; block < targets.size(); ++block) {
      const Index start = marginals.variables().first_coordinate(targets[block]);
      const Index dimension = marginals.variables()[targets[block]].dimension();
      double* const moments = blocks.edit(block);
      for (Index i = 0; i < dimension; ++i) {
        const Index a = locals[start + i];
        moments[i] = a == no_index ? values[start + i] : means[a];
        if (a == no_index) continue;
        const PlainVector<double> row = covariances(site_of[a], a - first(site_of[a]));
        for (Index j = 0, next = 0; j < dimension; ++j) {
          if (is_free(start + j)) moments[std::size_t{i + 1} * dimension + j] = row[next++];
        }
      }
    }
  }

 private:
  void number_coordinates(const Registry& variables) {
    locals.resize(values.size(), no_index);
    for (const Variable<>& variable : variables) {
      for (Index i = 0, coordinate = variables.first_coordinate(variable.index()); i < variable.dimension();
           ++i, ++coordinate) {
        if (!std::isnan(values[coordinate])) continue;
        locals[coordinate] = to_index(coordinates.size());
        coordinates.push_back(coordinate);
        site_of.push_back(sites());
      }
      if (coordinates.size() > first(sites())) site_ends.push_back(to_index(coordinates.size()));
    }
    information.resize(coordinates.size());
  }

  PlainVector<Index> free_;
  PlainVector<double> row_;
};

/// Column j of the inverse of R'R. The rows of R are `stride` apart.
inline PlainVector<double> inverse_column(const double* root, std::size_t stride, std::size_t size,
                                          std::size_t j) {
  PlainVector<double> column(size);
  column[j] = 1;
  kernel::forward_substitute(root, stride, size, column.data());
  kernel::back_substitute(root, stride, size, size, column.data());
  return column;
}

/// Each site's distribution given the others, which mean field and Gibbs sampling both sweep over.
template <typename T>
class SiteConditionals {
 public:
  /// Throws `InvalidModel` if one is improper.
  SiteConditionals(const Quadratic<T>& problem, const Registry& variables) : problem_(problem) {
    for (Index site = 0; site < problem.sites(); ++site) {
      const std::size_t size = problem.size(site);
      const Index first = problem.first(site);
      widest_ = std::max(widest_, size);
      firsts_.push_back(roots_.size());
      roots_.resize(roots_.size() + size * size);
      double* const root = &roots_[firsts_[site]];
      for (Index i = 0; i < size; ++i) {
        problem.for_each_in_row(first + i, [&](Index column, double value) {
          if (column - first < size) root[i * size + column - first] = value;
        });
      }
      if (const std::size_t failed = kernel::cholesky(root, size, size); failed < size)
        refuse_improper(variables, problem.coordinates[first + failed]);
    }
  }

  [[nodiscard]] const double* root(Index site) const noexcept { return &roots_[firsts_[site]]; }
  /// Where a site's matrix lies among those of all.
  [[nodiscard]] std::size_t first_entry(Index site) const noexcept { return firsts_[site]; }
  [[nodiscard]] std::size_t entry_count() const noexcept { return roots_.size(); }

  /// Moves each site to its conditional mean plus `noise()` standard deviations. Returns the longest move of a
  /// mean, in those and beyond rounding.
  template <std::invocable Noise>
  double sweep(std::span<double> x, const Noise& noise) const {
    PlainVector<double> step(widest_);
    double longest = 0;
    for (Index site = 0; site < problem_.sites(); ++site) {
      const std::size_t size = problem_.size(site);
      const Index first = problem_.first(site);
      for (Index i = 0; i < size; ++i) {
        double slope = problem_.information[first + i];
        problem_.for_each_in_row(first + i, [&](Index column, double value) { slope -= value * x[column]; });
        step[i] = slope;
      }
      kernel::forward_substitute(root(site), size, size, step.data());
      for (std::size_t i = 0; i < size; ++i) {
        longest =
            std::max(longest, std::abs(step[i]) - 4e-15 * std::abs(x[first + i]) * root(site)[i * (size + 1)]);
        step[i] += noise();
      }
      kernel::back_substitute(root(site), size, size, size, step.data());
      for (std::size_t i = 0; i < size; ++i) x[first + i] += step[i];
    }
    return longest;
  }

 private:
  const Quadratic<T>& problem_;
  PlainVector<std::size_t> firsts_;
  PlainVector<double> roots_;
  std::size_t widest_ = 0;
};

}  // namespace sepset::gaussian
