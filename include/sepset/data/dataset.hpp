#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sepset/core/evidence.hpp"
#include "sepset/core/number_text.hpp"
#include "sepset/data/column.hpp"

namespace sepset {

/// Cases over a model's variables, stored by column. A cell holds a state, `unobserved`, or a real variable's
/// numbers.
class Dataset {
 public:
  /// `rows` cases with nothing observed.
  template <HasVariables Model>
  explicit Dataset(const Model& model, std::size_t rows = 0) : variables_(model.shared_variables()) {
    for (const Variable<>& variable : *variables_)
      columns_.emplace_back(variable.cardinality(), variable.dimension());
    resize(rows);
  }

  /// For builders: a column of so many rows for each variable.
  Dataset(std::shared_ptr<const Registry> variables, std::vector<Column> columns, std::size_t rows) noexcept
      : variables_(std::move(variables)), columns_(std::move(columns)), rows_(rows) {}

  /// A column for each.
  [[nodiscard]] const Registry& variables() const noexcept { return *variables_; }
  /// For `HasVariables`.
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return variables_; }
  /// The number of rows in this shard.
  [[nodiscard]] std::size_t size() const noexcept { return rows_; }

  /// A cell's state, or `unobserved`.
  [[nodiscard]] State at(std::size_t row, const Variable<>& variable) const {
    return columns_[variables_->index_of(variable)][checked(row)];
  }

  /// A real variable's column, row after row, with NaN for what is unobserved. Else `InvalidArgument`.
  [[nodiscard]] std::span<const double> numbers(const Variable<>& variable) const {
    variable.require_dimension(variable.dimension());
    return columns_[variables_->index_of(variable)].numbers();
  }

  /// By index and unchecked, for loops over many cells. Threads may write different rows at once.
  [[nodiscard]] const Column& column(Index variable) const noexcept { return columns_[variable]; }
  /// The same, to write them.
  [[nodiscard]] Column& edit_column(Index variable) noexcept { return columns_[variable]; }
  /// Sets a row from a state for each variable, unchecked.
  void store(std::size_t row, std::span<const State> states) noexcept {
    for (Index variable = 0; variable < columns_.size(); ++variable)
      columns_[variable].set(row, states[variable]);
  }

  /// With all real variables' coordinates.
  void store(std::size_t row, std::span<const State> states, std::span<const double> coordinates) noexcept {
    store(row, states);
    for (const Variable<>& variable : *variables_) {
      if (variable.is_real())
        columns_[variable.index()].set_numbers(
            row, coordinates.subspan(variables_->first_coordinate(variable.index()), variable.dimension()));
    }
  }

  /// Equal variables, cells, weights and ids.
  friend bool operator==(const Dataset& a, const Dataset& b) {
    return a.variables_->agrees_with(*b.variables_) && a.rows_ == b.rows_ && a.columns_ == b.columns_ &&
           a.weights_ == b.weights_ && a.id_column_ == b.id_column_ && a.ids_ == b.ids_;
  }

  /// New rows have nothing observed.
  void resize(std::size_t rows) {
    for (Column& column : columns_) column.resize(rows);
    if (is_weighted()) weights_.resize(rows, 1);
    if (!id_column_.empty()) ids_.resize(rows);
    rows_ = rows;
  }

  /// Throws `InvalidArgument` for a row, variable or value that does not exist.
  template <Domain D, ValueOf<D> Value>
  void set(std::size_t row, const Variable<D>& variable, const Value& value) {
    columns_[variables_->index_of(variable)].set(checked(row), variable.state(value));
  }
  /// `set(row, x.is(1.5))`, for a variable of either kind.
  void set(std::size_t row, const Observation& observation) {
    if (!observation.variable.is_real()) return set(row, observation.variable, detail::state_of(observation));
    observation.variable.require_dimension(observation.numbers.size());
    if (std::ranges::any_of(observation.numbers, [](double number) { return std::isinf(number); }))
      detail::fail<InvalidArgument>(
          {"variable '", observation.variable.name(), "' is observed to be infinite"});
    columns_[variables_->index_of(observation.variable)].set_numbers(checked(row), observation.numbers);
  }

  /// Appends a case. Throws `InvalidArgument` for likelihood evidence, which a cell cannot hold.
  void push_back(EvidenceView observations) {
    Evidence scratch{variables_};
    const Evidence& evidence = observations.resolve(scratch);
    if (evidence.has_likelihoods())
      detail::fail<InvalidArgument>({"a data set cannot hold likelihood evidence"});
    resize(rows_ + 1);
    store(rows_ - 1, evidence.states());
    for (Index variable = 0; variables_->has_reals() && variable < columns_.size(); ++variable) {
      if ((*variables_)[variable].is_real())
        columns_[variable].set_numbers(rows_ - 1, evidence.numbers(variable));
    }
  }

  /// Replaces `evidence` by a row's cells, without allocating.
  void load(std::size_t row, Evidence& evidence) const {
    static_cast<void>(checked(row));
    evidence.clear();
    if (is_over(evidence.variables()) && !variables_->has_reals()) {
      for (Index variable = 0; variable < columns_.size(); ++variable)
        evidence.unchecked_states()[variable] = columns_[variable][row];
      return;
    }
    for (const Variable<>& variable : *variables_) {
      const State state = columns_[variable.index()][row];
      if (variable.is_real()) {
        evidence.observe_numbers(variable, columns_[variable.index()].numbers(row));
      } else if (state != unobserved) {
        evidence.observe(variable, state);
      }
    }
  }

  /// A row as evidence. Throws `InvalidArgument` if there is none.
  [[nodiscard]] Evidence operator[](std::size_t row) const {
    Evidence evidence{variables_};
    load(row, evidence);
    return evidence;
  }

  /// How much each row counts in learning; one by default. Throws `InvalidArgument` unless there is one for
  /// each row, finite and not negative.
  void set_weights(std::span<const double> weights) {
    if (weights.size() != rows_)
      detail::fail<InvalidArgument>({"a data set of ", rows_, " rows was given ", weights.size(), " weights"});
    for (const double& weight : weights) {
      if (!SumProduct::is_valid(weight))
        detail::fail<InvalidArgument>(
            {"the row at index ", &weight - weights.data(), " was given the weight ", weight});
    }
    weights_.assign(weights);
  }
  /// Whether `set_weights` gave it any.
  [[nodiscard]] bool is_weighted() const noexcept { return !weights_.empty(); }
  /// Unchecked.
  [[nodiscard]] double weight(std::size_t row) const noexcept { return is_weighted() ? weights_[row] : 1; }

  /// Gives each row a text, which `write_csv` puts in a first column of this name. Throws `InvalidArgument`
  /// unless there is a name, and an id for each row.
  void set_ids(std::string column, std::vector<std::string> ids) {
    if (column.empty()) detail::fail<InvalidArgument>({"a column of ids needs a name"});
    if (ids.size() != rows_)
      detail::fail<InvalidArgument>({"a data set of ", rows_, " rows was given ", ids.size(), " ids"});
    id_column_ = std::move(column);
    ids_ = std::move(ids);
  }
  /// One for each row, or none.
  [[nodiscard]] const std::vector<std::string>& ids() const noexcept { return ids_; }
  /// Their column's name; empty without one.
  [[nodiscard]] const std::string& id_column() const noexcept { return id_column_; }

  /// Over all shards.
  [[nodiscard]] double total_weight() const {
    double sum = is_weighted() ? 0 : static_cast<double>(rows_);
    for (const double weight : weights_) sum += weight;
    sum_over_shards({&sum, 1});
    return sum;
  }

  /// The first that has an unobserved cell in any shard, or `no_index`.
  [[nodiscard]] Index first_incomplete_variable() const {
    PlainVector<double> gaps;
    for (const Column& column : columns_) gaps.push_back(column.has_unobserved() ? 1 : 0);
    sum_over_shards(gaps);
    for (Index variable = 0; variable < gaps.size(); ++variable) {
      if (gaps[variable] > 0) return variable;
    }
    return no_index;
  }

  /// These rows, which may repeat. Throws `InvalidArgument` for one that does not exist.
  [[nodiscard]] Dataset select(std::span<const std::size_t> rows) const {
    Dataset chosen{*this, rows.size()};
    chosen.shard_sum_ = shard_sum_;
    chosen.id_column_ = id_column_;
    for (const std::size_t row : rows) {
      if (checked(row) < weights_.size()) chosen.weights_.push_back(weights_[row]);
      if (row < ids_.size()) chosen.ids_.push_back(ids_[row]);
    }
    for (Index variable = 0; variable < columns_.size(); ++variable) {
      for (std::size_t i = 0; i < rows.size(); ++i)
        chosen.columns_[variable].copy(i, columns_[variable], rows[i]);
    }
    return chosen;
  }

  /// For work that treats cases one by one. Weights that are all whole are counts, and each row is repeated so
  /// often; others stay. Throws `InvalidArgument` if that takes over about a gigabyte.
  [[nodiscard]] Dataset with_counts_expanded() const {
    double total = 0;
    for (const double weight : weights_) {
      if (weight != std::floor(weight)) return *this;
      total += weight;
    }
    if (!is_weighted()) return *this;
    if (total * static_cast<double>(columns_.size() + 16) > 1e9)
      detail::fail<InvalidArgument>(
          {"the weights count ", total, " cases, which are too many to treat one by one"});
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < rows_; ++row)
      rows.insert(rows.end(), static_cast<std::size_t>(weights_[row]), row);
    Dataset cases = select(rows);
    cases.weights_.clear();
    return cases;
  }

  /// These columns, in this order, with variables of their own.
  [[nodiscard]] Dataset select_columns(std::span<const Index> variables) const {
    const auto own = detail::make_shared<Registry>();
    std::vector<Column> columns;
    for (const Index index : variables) {
      if (index >= columns_.size())
        detail::fail<InvalidArgument>(
            {"the data set has ", columns_.size(), " columns, so none at index ", index});
      own->add_like((*variables_)[index].name(), (*variables_)[index]);
      columns.push_back(columns_[index]);
    }
    return with_columns(own, std::move(columns));
  }

  /// Whether these are its own variables, and not just ones of the same names.
  [[nodiscard]] bool is_over(const Registry& variables) const noexcept {
    return variables.size() == variables_->size() && variables.agrees_with(*variables_);
  }

  /// The same rows over a model's variables, by name and label; numbers go into a binned variable's intervals.
  /// A variable without a column is unobserved. A column without a variable, or a cell whose label the variable
  /// lacks, is an `InvalidArgument`.
  template <HasVariables Model>
  [[nodiscard]] Dataset matched_to(const Model& model) const {
    Dataset matched{model, rows_};
    for (const Variable<>& variable : *variables_) {
      const Variable<>& own = matched.variables().at(variable.name());
      const std::optional<std::vector<double>> cuts = own.cuts();
      Column& column = matched.columns_[own.index()];
      if (cuts && variable.dimension() == 1) {
        for (std::size_t row = 0; const double number : numbers(variable))
          column.set(row++, std::isnan(number) ? unobserved : to_index(detail::interval_of(*cuts, number)));
      } else if (own.is_real() || variable.is_real()) {
        column = numbers_for(variable, own);
      } else {
        match_labels(variable, own, cuts, column);
      }
    }
    return with_columns(matched.variables_, std::move(matched.columns_));
  }

  /// Makes these rows one shard of a larger set: `sum` must add its argument up over all shards, in place, and
  /// leave the same numbers in each. <sepset/mpi.hpp> has one.
  void set_shard_sum(std::function<void(std::span<double>)> sum) { shard_sum_ = std::move(sum); }
  /// Whether `set_shard_sum` was called.
  [[nodiscard]] bool is_sharded() const noexcept { return static_cast<bool>(shard_sum_); }
  /// Does nothing without shards. Every shard must make the same calls.
  void sum_over_shards(std::span<double> values) const {
    if (shard_sum_) shard_sum_(values);
  }

 private:
  [[nodiscard]] Dataset with_columns(std::shared_ptr<const Registry> variables,
                                     std::vector<Column> columns) const {
    Dataset other{std::move(variables), std::move(columns), rows_};
    other.weights_ = weights_;
    other.id_column_ = id_column_;
    other.ids_ = ids_;
    other.shard_sum_ = shard_sum_;
    return other;
  }

  void match_labels(const Variable<>& variable, const Variable<>& own,
                    const std::optional<std::vector<double>>& cuts, Column& column) const {
    PlainVector<State> states;
    for (const std::string& label : variable.labels()) {
      const std::optional<double> number = detail::number_in(label);
      states.push_back(cuts && number ? to_index(detail::interval_of(*cuts, *number)) : own.find(label));
    }
    for (std::size_t row = 0; row < rows_; ++row) {
      const State state = columns_[variable.index()][row];
      if (state == unobserved) continue;
      if (states[state] == unobserved) {
        detail::fail<InvalidArgument>(
            {"column '", own.name(), "' holds '", variable.label(state), "' at row index ", row,
             ", but the model's states are ", own.label_list(),
             cuts && variable.cuts() ? "; leave the numbers unbinned, or read them against the model" : ""});
      }
      column.set(row, states[state]);
    }
  }

  /// A column of few numbers may have been read as states, so labels count as the numbers that they spell.
  [[nodiscard]] Column numbers_for(const Variable<>& variable, const Variable<>& own) const {
    own.require_dimension(std::max<Index>(variable.dimension(), 1));
    if (variable.is_real()) return columns_[variable.index()];
    PlainVector<double> numbers;
    for (const std::string& label : variable.labels()) {
      numbers.push_back(detail::number_in(label).value_or(NAN));
      if (std::isnan(numbers.back()))
        detail::fail<InvalidArgument>(
            {"column '", own.name(), "' holds '", label, "', but the model's variable is real"});
    }
    Column column{1, 1};
    column.resize(rows_);
    for (std::size_t row = 0; row < rows_; ++row) {
      if (const State state = columns_[variable.index()][row]; state != unobserved)
        column.set_numbers(row, {&numbers[state], 1});
    }
    return column;
  }

  [[nodiscard]] std::size_t checked(std::size_t row) const {
    if (row >= rows_)
      detail::fail<InvalidArgument>({"the data set has ", rows_, " rows, so none at index ", row});
    return row;
  }

  std::shared_ptr<const Registry> variables_;
  std::vector<Column> columns_;
  std::size_t rows_ = 0;
  PlainVector<double> weights_;  // Empty if all are one.
  std::string id_column_;
  std::vector<std::string> ids_;
  std::function<void(std::span<double>)> shard_sum_;
};

}  // namespace sepset
