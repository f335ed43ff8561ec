#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sepset/core/eigen.hpp"
#include "sepset/core/intervals.hpp"
#include "sepset/data/dataset.hpp"
#include "sepset/data/label_index.hpp"

namespace sepset {

/// How numbers become states: intervals that hold their upper ends.
struct Bins {
  Index count = 4;                ///< Ties can leave fewer.
  bool has_equal_widths = false;  ///< Or else about equally many rows.
  std::vector<double> cuts;       ///< If given, the points between the intervals, rising.

  /// Quartiles.
  Bins() = default;
  /// So many intervals, of about equally many rows.
  template <std::integral Count>
  // NOLINTNEXTLINE(google-explicit-constructor)
  Bins(Count intervals) : count(std::in_range<Index>(intervals) ? static_cast<Index>(intervals) : 0) {}
  /// Does not compile: if `{18, 65}` were cuts, `{18}` would be mistaken for one.
  template <typename... Numbers>
  requires(sizeof...(Numbers) > 0 && (std::is_arithmetic_v<Numbers> && ...))
      // NOLINTNEXTLINE(google-explicit-constructor)
      Bins(double /*first*/, Numbers... /*others*/) {
    static_assert(sizeof...(Numbers) == 0,
                  "sepset: write cuts as Bins::at({18, 65}), and a count as one number");
  }

  /// So many intervals, from the least number to the greatest.
  [[nodiscard]] static Bins of_equal_width(Index intervals) {
    Bins bins{intervals};
    bins.has_equal_widths = true;
    return bins;
  }
  /// Cut at these points: `at({18, 65})` gives "<=18", "18..65" and ">65".
  [[nodiscard]] static Bins at(std::vector<double> points) {
    Bins bins{points.size() + 1};
    bins.cuts = std::move(points);
    return bins;
  }
};

/// Numbers between `begin()` and `end()`, such as a `std::vector` or an Eigen column.
template <typename C>
concept NumberColumn = std::is_arithmetic_v<std::remove_cvref_t<decltype(*std::declval<const C&>().begin())>>;

namespace detail {

/// A column whose labels are numbered as they come.
template <typename = void>
class LabelledCells {
 public:
  std::vector<std::string> labels;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] State operator[](std::size_t row) const noexcept { return cells_[row]; }

  /// An empty label is a missing value. Labels may be changed afterwards, also to equal or empty ones.
  SEPSET_INLINE void push_back(std::string_view label) {
    const State state = positions_.find(label, [&] { return label.empty() ? unobserved : add_label(label); });
    if (size_ == room_) cells_.resize(room_ = 2 * room_ + 64);
    cells_.set(size_++, state);
  }

 private:
  SEPSET_NOINLINE State add_label(std::string_view label) {
    labels.emplace_back(label);
    if (labels.size() != 256) return to_index(labels.size() - 1);
    Column wide{256};
    wide.resize(room_);
    for (std::size_t row = 0; row < size_; ++row) wide.set(row, cells_[row]);
    cells_ = std::move(wide);
    return 255;
  }

  Column cells_{1};
  std::size_t size_ = 0;
  std::size_t room_ = 0;
  LabelIndex positions_;
};

}  // namespace detail

/// Makes a data set, with variables of its own, a column at a time. Every error is an `InvalidArgument` that
/// names the column.
template <std::same_as<void> = void>
class BasicDatasetBuilder {
 public:
  /// A column with more distinct values is taken for identifiers or measurements, and refused. So is one with
  /// over 20 in which most rows differ.
  Index max_states = 100;

  /// Texts, or whole numbers that may be optional; an empty one is missing. The states are the `declared` ones,
  /// or else the values that occur: in the order of numbers if all are, and else of bytes.
  template <typename Cells,
            std::input_iterator Cell = decltype(std::ranges::begin(std::declval<const Cells&>()))>
  BasicDatasetBuilder& add_labels(std::string name, const Cells& cells,
                                  std::vector<std::string> declared = {}) {
    detail::LabelledCells<> column;
    for (const auto& cell : cells) {
      if constexpr (std::integral<std::iter_value_t<Cell>>) {
        column.push_back(std::to_string(cell));
      } else if constexpr (requires { std::to_string(cell.value()); }) {
        column.push_back(cell ? std::to_string(*cell) : "");
      } else {
        column.push_back(cell);
      }
    }
    return add_labelled(std::move(name), column, std::move(declared));
  }

  /// A column for each name.
  template <typename Derived>
  requires std::integral<typename Derived::Scalar> BasicDatasetBuilder& add_labels(
      const std::vector<std::string>& names, const Eigen::DenseBase<Derived>& matrix) {
    if (std::ssize(names) != matrix.cols())
      detail::fail<InvalidArgument>(
          {"a matrix of ", matrix.cols(), " columns was given ", names.size(), " names"});
    for (Eigen::Index column = 0; column < matrix.cols(); ++column)
      add_labels(names[static_cast<std::size_t>(column)],
                 std::vector<typename Derived::Scalar>(matrix.col(column).begin(), matrix.col(column).end()));
    return *this;
  }

  /// NaN is missing. The states are called "<=a", "a..b", ..., ">z". If the rows will have weights, pass them.
  template <NumberColumn Numbers>
  BasicDatasetBuilder& add_numbers(std::string name, const Numbers& numbers, const Bins& bins = {},
                                   std::span<const double> weights = {}) {
    const std::vector<double> values(numbers.begin(), numbers.end());
    if (!weights.empty() && weights.size() != values.size())
      detail::fail<InvalidArgument>(
          {"column '", name, "' has ", values.size(), " rows, but ", weights.size(), " weights"});
    const std::vector<double> cuts = cuts_of(name, values, weights, bins);
    return add_column(std::move(name), detail::interval_labels(cuts), values.size(), [&](std::size_t row) {
      return std::isnan(values[row]) ? unobserved : to_index(detail::interval_of(cuts, values[row]));
    });
  }

  /// A real variable. NaN is missing.
  template <NumberColumn Numbers>
  BasicDatasetBuilder& add_reals(std::string name, const Numbers& numbers) {
    const auto rows = static_cast<std::size_t>(std::distance(numbers.begin(), numbers.end()));
    require_room(name, rows);
    Column column{1, 1};
    column.resize(rows);
    for (std::size_t row = 0; const auto number : numbers) {
      const auto value = static_cast<double>(number);
      if (std::isinf(value))
        detail::fail<InvalidArgument>({"column '", name, "' is infinite at row index ", row});
      column.set_numbers(row++, {&value, 1});
    }
    variables_.add_real(std::move(name), 1);
    columns_.push_back(std::move(column));
    rows_ = rows;
    return *this;
  }

  /// For readers.
  BasicDatasetBuilder& add_labelled(std::string name, const detail::LabelledCells<>& column,
                                    std::vector<std::string> labels) {
    if (labels.empty()) labels = sorted_labels(name, column);
    std::unordered_map<std::string_view, State> positions;
    for (State state = 0; state < labels.size(); ++state) positions.emplace(labels[state], state);
    std::vector<State> states;
    for (const std::string& label : column.labels) {
      if (label.empty() || positions.contains(label)) {
        states.push_back(label.empty() ? unobserved : positions[label]);
        continue;
      }
      std::size_t row = 0;
      while (column[row] != states.size()) ++row;
      detail::fail<InvalidArgument>({"column '", name, "' holds '", label, "' at row index ", row,
                                     ", which is none of its declared states"});
    }
    return add_column(std::move(name), std::move(labels), column.size(), [&](std::size_t row) {
      return column[row] == unobserved ? unobserved : states[column[row]];
    });
  }

  /// Takes the columns.
  [[nodiscard]] Dataset build() && {
    return {detail::make_shared<const Registry>(std::move(variables_)), std::move(columns_), rows_};
  }
  /// Copies them.
  [[nodiscard]] Dataset build() const& {
    return {detail::make_shared<const Registry>(variables_), columns_, rows_};
  }

 private:
  [[nodiscard]] std::vector<std::string> sorted_labels(const std::string& name,
                                                       const detail::LabelledCells<>& column) const {
    std::vector<std::string> labels = column.labels;
    std::erase(labels, "");
    std::sort(labels.begin(), labels.end());
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    const bool is_numeric = std::ranges::all_of(
        labels, [](const std::string& label) { return detail::number_in(label).has_value(); });
    if (labels.empty())
      detail::fail<InvalidArgument>({"column '", name, "' has no values; ignore it, or declare its states"});
    if (labels.size() > max_states || (labels.size() > 20 && 2 * labels.size() > column.size())) {
      detail::fail<InvalidArgument>({"column '", name, "' has ", labels.size(), " different values in ",
                                     column.size(), " rows, like identifiers or measurements; ignore it",
                                     is_numeric ? ", put its numbers in bins," : "", " or declare its states"});
    }
    std::ranges::sort(labels, {}, [&](const std::string& label) {
      return std::pair{is_numeric ? detail::number_in(label).value_or(0) : 0, std::string_view{label}};
    });
    return labels;
  }

  static std::vector<double> cuts_of(const std::string& name, std::span<const double> numbers,
                                     std::span<const double> weights, const Bins& bins) {
    std::vector<double> cuts = bins.cuts;
    const auto is_out_of_order = [](double a, double b) { return !(a < b); };
    if (bins.count == 0 || bins.count > max_cardinality ||
        !std::ranges::all_of(cuts, [](double cut) { return std::isfinite(cut); }) ||
        std::ranges::adjacent_find(cuts, is_out_of_order) != cuts.end())
      detail::fail<InvalidArgument>({"column '", name, "' needs at least one bin, and finite cuts that rise"});
    std::vector<std::pair<double, double>> cases;
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      const double weight = weights.empty() ? 1 : weights[row];
      if (std::isfinite(numbers[row]) && weight > 0) cases.emplace_back(numbers[row], weight);
    }
    std::sort(cases.begin(), cases.end());
    std::vector<double> values(cases.size());
    std::vector<double> totals(cases.size());  // The weight up to each value.
    for (std::size_t i = 0; i < cases.size(); ++i) {
      values[i] = cases[i].first;
      totals[i] = cases[i].second + (i == 0 ? 0 : totals[i - 1]);
    }
    for (std::size_t bin = 1; bins.cuts.empty() && !values.empty() && bin < bins.count; ++bin) {
      const auto quantile = std::lower_bound(totals.begin(), totals.end() - 1,
                                             totals.back() * static_cast<double>(bin) / bins.count);
      const double cut = bins.has_equal_widths
                             ? std::lerp(values[0], values.back(), static_cast<double>(bin) / bins.count)
                             : values.begin()[quantile - totals.begin()];
      // A cut at the largest value would leave nothing above it.
      const auto above = std::ranges::lower_bound(values, values.back());
      const double kept = cut < values.back() || above == values.begin() ? cut : above[-1];
      if (kept < values.back() && (cuts.empty() || cuts.back() < kept)) cuts.push_back(kept);
    }
    return cuts;
  }

  void require_room(const std::string& name, std::size_t rows) const {
    if (!columns_.empty() && rows != rows_)
      detail::fail<InvalidArgument>({"column '", name, "' has ", rows, " rows, and those before it ", rows_});
    if (variables_.find(name) != no_index)
      detail::fail<InvalidArgument>({"there are two columns called '", name, "'"});
  }

  template <typename StateAt>
  BasicDatasetBuilder& add_column(std::string name, std::vector<std::string> labels, std::size_t rows,
                                  const StateAt& state_at) {
    require_room(name, rows);
    Column column{variables_.add(std::move(name), std::move(labels)).cardinality()};
    column.resize(rows_ = rows);
    for (std::size_t row = 0; row < rows; ++row) column.set(row, state_at(row));
    columns_.push_back(std::move(column));
    return *this;
  }

  Registry variables_;
  std::vector<Column> columns_;
  std::size_t rows_ = 0;
};

/// See `BasicDatasetBuilder`.
using DatasetBuilder = BasicDatasetBuilder<>;

}  // namespace sepset
