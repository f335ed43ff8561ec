#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "sepset/data/regressor.hpp"
#include "sepset/kernel/bit_counts.hpp"

namespace sepset {

/// For each state of each variable that has few, the set of rows that are in it. It refers to the data set.
template <std::same_as<void> = void>  // A template, so that programs that count nothing do not compile it.
class RowSets {
 public:
  RealColumns<> reals;  ///< What regressions share.

  /// One pass over the rows. Weighted data gets no sets.
  explicit RowSets(const Dataset& data)
      : reals(data),
        data_(data),
        words_((data.size() + 511) / 512 * 8),
        firsts_(data.variables().size(), dynamic),
        has_gaps_(firsts_.size()) {
    for (Index variable = 0; variable < firsts_.size(); ++variable) {
      const Index states = data.variables().cardinalities()[variable];
      if (states > 32 || data.is_weighted() || data.variables()[variable].is_real()) continue;
      firsts_[variable] = bits_.size();
      bits_.resize(bits_.size() + states * words_);
      data.column(variable).visit([&](auto cells) { mark(variable, cells, states); });
    }
  }

  /// What it refers to.
  [[nodiscard]] const Dataset& data() const noexcept { return data_; }
  /// The 64-bit words of each set.
  [[nodiscard]] std::size_t words() const noexcept { return words_; }
  /// Whether the variable has sets.
  [[nodiscard]] bool holds(Index variable) const noexcept { return firsts_[variable] != dynamic; }
  /// Whether one that has sets is unobserved in some row.
  [[nodiscard]] bool has_gaps(Index variable) const noexcept { return has_gaps_[variable] != 0; }
  /// A bit for each row.
  [[nodiscard]] const std::uint64_t* rows(Index variable, State state) const noexcept {
    return bits_.data() + firsts_[variable] + state * words_;
  }

 private:
  template <typename Cell>
  void mark(Index variable, std::span<const Cell> cells, Index states) noexcept {
    std::size_t marked = 0;
    for (std::size_t first = 0; first < cells.size(); first += 64) {
      std::uint64_t words[33]{};
      for (std::size_t bit = 0; bit < std::min<std::size_t>(64, cells.size() - first); ++bit)
        words[std::min<State>(cells[first + bit], 32)] |= std::uint64_t{1} << bit;
      for (State state = 0; state < states; ++state)
        bits_[firsts_[variable] + state * words_ + first / 64] = words[state];
      marked |= words[32];
    }
    has_gaps_[variable] = marked != 0 ? 1 : 0;
  }

  const Dataset& data_;
  std::size_t words_;
  PlainVector<std::size_t> firsts_;
  PlainVector<std::uint8_t> has_gaps_;
  PlainVector<std::uint64_t> bits_;
};

/// One thread's contingency tables. It keeps the work on the start of the latest scope, so ask for scopes that
/// differ at their end. Small tables intersect sets of rows; larger ones take a pass over the rows.
template <std::same_as<void> = void>
class Counter {
 public:
  /// The sets must outlive it.
  explicit Counter(const RowSets<>& sets)
      : sets_(sets), data_(sets.data()), regressor_(sets.reals), levels_(1) {
    levels_[0].cells.push_back({0, data_.size()});
    levels_[0].bits.resize(sets.words(), ~std::uint64_t{0});
  }

  /// What it counts.
  [[nodiscard]] const Dataset& data() const noexcept { return data_; }

  /// The same thread's regressions.
  [[nodiscard]] Regressor<>& regressor() noexcept { return regressor_; }

  /// The weight of the rows in each configuration, last variable fastest, over all shards. A row that lacks one
  /// of these variables is in none. Valid until the next call. The scope must not be empty.
  SEPSET_NOINLINE std::span<const double> count(std::span<const Index> scope) {
    for (std::size_t i = 0; data_.variables().has_reals() && i < scope.size(); ++i) {
      if (data_.variables()[scope[i]].is_real())
        detail::fail<InvalidArgument>({"column '", data_.variables()[scope[i]].name(),
                                       "' is real, so it cannot be counted; put it in bins, or use "
                                       "fit<HybridNetwork> or learn_network<HybridNetwork>"});
    }
    return count_with_reals(scope);
  }

  /// The same, where a real variable has one state. It so leaves out the rows that lack it.
  std::span<const double> count_with_reals(std::span<const Index> scope) {
    std::size_t size = 1;
    for (const Index variable : scope) size *= states(variable);
    table_.clear();
    table_.resize(size);
    const std::span<const Index> prefix = scope.first(scope.size() - 1);
    sets_.holds(scope.back()) && split_rows(prefix, states(scope.back()))
        ? count_by_sets(prefix.size(), scope.back())
        : count_by_rows(prefix, scope.back());
    data_.sum_over_shards(table_);
    return table_;
  }

 private:
  struct Cell {
    std::size_t position;
    std::size_t rows;
  };
  /// The configurations of a prefix that occur, and their rows.
  struct Level {
    Index variable = no_index;
    PlainVector<Cell> cells;
    PlainVector<std::uint64_t> bits;
  };

  [[nodiscard]] Index states(Index variable) const noexcept {
    return data_.variables().cardinalities()[variable];
  }

  /// Brings the levels to this prefix, unless they would cost more than a pass.
  bool split_rows(std::span<const Index> prefix, Index last_states) {
    const std::size_t words = sets_.words();
    if (levels_.size() <= prefix.size()) levels_.resize(prefix.size() + 1);
    for (std::size_t depth = 0; depth < prefix.size(); ++depth) {
      const Level& above = levels_[depth];
      Level& level = levels_[depth + 1];
      if (depth < depth_ && level.variable == prefix[depth]) continue;
      if (!sets_.holds(prefix[depth]) ||
          above.cells.size() * states(prefix[depth]) > 2 * kernel::bit_counts_per_pass)
        return false;
      depth_ = depth + 1;
      level.variable = prefix[depth];
      level.cells.clear();
      level.bits.resize(std::max(level.bits.size(), above.cells.size() * states(level.variable) * words));
      for (std::size_t cell = 0; cell < above.cells.size(); ++cell) {
        for (State state = 0; state < states(level.variable); ++state) {
          const std::uint64_t* const earlier = above.bits.data() + cell * words;
          const std::uint64_t* const own = sets_.rows(level.variable, state);
          std::uint64_t* const both = level.bits.data() + level.cells.size() * words;
          for (std::size_t i = 0; i < words; ++i) both[i] = earlier[i] & own[i];
          const std::size_t rows = kernel::count_common_bits(both, both, words);
          if (rows > 0)
            level.cells.push_back({above.cells[cell].position * states(level.variable) + state, rows});
        }
      }
    }
    return levels_[prefix.size()].cells.size() * (last_states - 1) <= kernel::bit_counts_per_pass;
  }

  void count_by_sets(std::size_t depth, Index last) noexcept {
    const Level& level = levels_[depth];
    const Index count = states(last);
    const State first = sets_.has_gaps(last) ? 0 : 1;  // Without gaps, the first state has the rest.
    for (std::size_t cell = 0; cell < level.cells.size(); ++cell) {
      double* const row = &table_[level.cells[cell].position * count];
      std::size_t rest = level.cells[cell].rows;
      for (State state = first; state < count; ++state) {
        const std::size_t rows = kernel::count_common_bits(level.bits.data() + cell * sets_.words(),
                                                           sets_.rows(last, state), sets_.words());
        row[state] = static_cast<double>(rows);
        rest -= rows;
      }
      if (first == 1) row[0] = static_cast<double>(rest);
    }
  }

  void count_by_rows(std::span<const Index> prefix, Index last) {
    if (positions_.size() != data_.size() || !std::ranges::equal(prefix, positioned_)) {
      positioned_.assign(prefix);
      positions_.clear();
      positions_.resize(data_.size());
      for (const Index variable : prefix) {
        data_.column(variable).visit([&, count = states(variable), positions = positions_.data()](auto cells) {
          for (std::size_t row = 0; row < cells.size(); ++row)
            positions[row] = positions[row] == no_index || cells[row] >= count
                                 ? no_index
                                 : positions[row] * count + cells[row];
        });
      }
    }
    data_.column(last).visit([&, count = states(last), positions = positions_.data()](auto cells) {
      const auto for_each_case = [&](const auto& add) {
        for (std::size_t row = 0; row < cells.size(); ++row) {
          if (positions[row] != no_index && cells[row] < count)
            add(row, std::size_t{positions[row]} * count + cells[row]);
        }
      };
      if (data_.is_weighted())
        return for_each_case(
            [&](std::size_t row, std::size_t position) { table_[position] += data_.weight(row); });
      whole_counts_.clear();
      whole_counts_.resize(table_.size());
      for_each_case(
          [counts = whole_counts_.data()](std::size_t /*row*/, std::size_t position) { ++counts[position]; });
      for (std::size_t i = 0; i < table_.size(); ++i) table_[i] = static_cast<double>(whole_counts_[i]);
    });
  }

  const RowSets<>& sets_;
  const Dataset& data_;
  Regressor<> regressor_;
  std::vector<Level> levels_;  // The first has all rows.
  std::size_t depth_ = 0;      // So many more are up to date.
  PlainVector<Index> positioned_;
  PlainVector<Index> positions_;  // Each row's configuration of those variables.
  PlainVector<std::size_t> whole_counts_;
  PlainVector<double> table_;
};

}  // namespace sepset
