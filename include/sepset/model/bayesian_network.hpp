#pragma once

#include <algorithm>
#include <initializer_list>
#include <ostream>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/factor/conditional_rows.hpp"
#include "sepset/factor/table_factor.hpp"
#include "sepset/graph/traversal.hpp"
#include "sepset/model/evaluation.hpp"
#include "sepset/model/family.hpp"
#include "sepset/model/function_store.hpp"
#include "sepset/model/variable_owner.hpp"

namespace sepset {

/// A DAG with a conditional distribution for each variable, of the listed factor types (`Table<>` by default).
///
/// A table has one row per parent configuration, last parent fastest. Rows within `row_sum_tolerance` of one
/// are rescaled. An edit that breaks a rule throws `InvalidModel` and changes nothing.
template <Factor... Factors>
class BayesianNetwork : public detail::VariableOwner<BayesianNetwork<Factors...>>,
                        public detail::BlanketQueries<BayesianNetwork<Factors...>> {
  using Store = detail::StoreOf<Factors...>;

 public:
  using Scalar = typename Store::Scalar;
  static constexpr bool is_directed = true;
  template <Factor F>
  static constexpr bool holds = Store::template holds<F>;
  static constexpr bool holds_chains = Store::holds_chains;
  static constexpr bool holds_tables = Store::template holds<Table<Scalar>>;

  /// `set_cpt(rain, {0.8, 0.2})`: a variable without parents.
  template <Domain D, std::size_t N>
  void set_cpt(const Variable<D>& variable, const detail::Literal<Scalar> (&row)[N]) requires holds_tables {
    static_assert(domain_size<D> == dynamic || domain_size<D> == N,
                  "sepset: the table needs one entry for each state of the variable");
    set_rows({detail::in_domain_order(variable)}, detail::flatten<Scalar>(row, {variable}), 1);
  }

  /// `set_cpt(wet | (rain, sprinkler), {{...}, ...})`: sets the parents too.
  template <std::size_t Rows, std::size_t Columns, std::size_t R, std::size_t C>
  void set_cpt(const Family<Rows, Columns>& family,
               const detail::Literal<Scalar> (&rows)[R][C]) requires holds_tables {
    static_assert(Rows == dynamic || Rows == R,
                  "sepset: the table needs one row for each configuration of the parents");
    static_assert(Columns == dynamic || Columns == C,
                  "sepset: each row needs one entry for each state of the variable");
    set_rows(family.scope, detail::flatten<Scalar>(rows, family.scope), R);
  }

  /// The rows one after another, in one list.
  template <std::size_t Rows, std::size_t Columns, std::size_t N>

  void set_cpt(const Family<Rows, Columns>& family,
               const detail::ListedEntry<Scalar> (&values)[N]) requires holds_tables {
    static_assert(
        Rows == dynamic || Columns == dynamic || Rows * Columns == N,
        "sepset: the table needs one entry for each state of the variable and configuration of the parents");
    std::vector<Scalar> entries;
    for (const detail::ListedEntry<Scalar>& entry : values)
      detail::append_literals<Scalar>(entries, {&entry.value, 1}, family.scope);
    set_rows(family.scope, std::move(entries), 1);
  }

  template <std::size_t Rows, std::size_t Columns>
  void set_cpt(const Family<Rows, Columns>& /*family*/, detail::RaggedRows /*rows*/) {
    detail::refuse_ragged_rows<Family<Rows, Columns>>();
  }

  /// The rows one after another, in a vector.
  template <std::size_t Rows, std::size_t Columns, std::same_as<std::vector<Scalar>> Values>
  void set_cpt(const Family<Rows, Columns>& family, Values values) requires holds_tables {
    set_rows(family.scope, std::move(values), 1);
  }

  /// A function of the parents' states and then the variable's.
  template <std::size_t Rows, std::size_t Columns, Factor F>
  requires Store::template accepts<F> void set_cpt(const Family<Rows, Columns>& family, F function) {
    set_function(family_indices(family.scope), typename Store::template Stored<F>(std::move(function)));
  }

  /// A vector or function for a variable without parents.
  template <Domain D, typename Values>
  requires std::same_as<Values, std::vector<Scalar>> || Factor<Values>
  void set_cpt(const Variable<D>& variable, Values values) {
    set_cpt(variable | Parents<1>{}, std::move(values));
  }

  /// Gives the family's child the table of `source`, as one shared parameter: engines store it once, and
  /// learning ties the two. Editing either's table or parents unties that one.
  template <std::size_t Rows, std::size_t Columns>
  void tie_cpt(const Family<Rows, Columns>& family, const Variable<>& source) {
    require_complete(index_of(source));
    std::vector<Index> indices = family_indices(family.scope);
    detail::check_shape(Scope{this->variables(), nodes_[source.index()].family}.extents(), indices,
                        this->variables());
    const Index child = indices.back();
    const Index tie = nodes_[source.index()].tie != no_index ? nodes_[source.index()].tie : tie_count_;
    set_family(std::move(indices));
    store_.visit(source.index(), [&](const auto& function) { store_.set(child, function); });
    nodes_[child].tie = nodes_[source.index()].tie = tie;
    tie_count_ = std::max(tie_count_, tie + 1);
  }

  /// A number that tied variables share, or `no_index`.
  [[nodiscard]] Index tie_of(const Variable<>& variable) const { return nodes_[index_of(variable)].tie; }

  /// Sets the row that `{parent.is(value), ...}` selects. A table may be filled row by row.
  template <Domain D, std::size_t N>
  void set_row(const Variable<D>& variable, std::initializer_list<Observation> given,
               const detail::Literal<Scalar> (&row)[N]) requires holds_tables {
    static_assert(domain_size<D> == dynamic || domain_size<D> == N,
                  "sepset: the row needs one entry for each state of the variable");
    write_row(index_of(detail::in_domain_order(variable)), parents(variable).entry_of(given),
              detail::flatten<Scalar>(row, {variable}));
  }

  /// By name, with a label for each parent in order.
  void set_row(std::string_view name, const std::vector<std::string_view>& labels,
               const std::vector<detail::Literal<Scalar>>& row) requires holds_tables {
    const Variable<> child = this->variable(name);
    std::vector<Scalar> values;
    detail::append_literals<Scalar>(values, row, {child});
    write_row(child.index(), row_of(child, labels), std::move(values));
  }

  template <Domain D>
  [[nodiscard]] Marginal<D, Scalar> row(const Variable<D>& variable,
                                        std::initializer_list<Observation> given = {}) const {
    return {variable, read_row(index_of(variable), parents(variable).entry_of(given))};
  }

  [[nodiscard]] Marginal<Labels, Scalar> row(std::string_view name,
                                             const std::vector<std::string_view>& labels = {}) const {
    const Variable<> child = this->variable(name);
    return {child, read_row(child.index(), row_of(child, labels))};
  }

  /// A copy of a variable's table, over its parents and then itself.
  [[nodiscard]] TableFactor<Scalar> cpt(const Variable<>& variable) const {
    require_complete(index_of(variable));
    return {Scope{this->variables(), nodes_[variable.index()].family}, table_of(variable.index())};
  }

  /// Makes `parent` the last parent of `child`. The child's rows are repeated, so the distribution is
  /// unchanged.
  void add_arc(const Variable<>& parent, const Variable<>& child) requires holds_tables {
    if (dag_.has_arc(index_of(parent), index_of(child))) return;
    std::vector<Index> family = nodes_[child.index()].family;
    family.insert(family.end() - 1, parent.index());
    if (!store_.is_set(child.index())) return set_family(std::move(family));
    const Table<Scalar> old = table_of(child.index());
    const std::size_t columns = child.cardinality();
    std::vector<Scalar> values(checked_size(family));
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = old.values()[i / columns / parent.cardinality() * columns + i % columns];
    replace_table(std::move(family), std::move(values), old.entries(),
                  nodes_[child.index()].missing_rows * parent.cardinality());
  }

  /// The child keeps its table if no row depended on `parent`; otherwise it needs a new one.
  void remove_arc(const Variable<>& parent, const Variable<>& child) requires holds_tables {
    if (!dag_.has_arc(index_of(parent), index_of(child))) {
      detail::fail<InvalidArgument>({"there is no arc from '", parent.name(), "' to '", child.name(), "'"});
    }
    std::vector<Index> family = nodes_[child.index()].family;
    std::size_t stride = 1;
    auto position = family.end() - 1;
    for (; *position != parent.index(); --position) stride *= this->variables().cardinalities()[*position];
    family.erase(position);
    if (!store_.is_set(child.index())) return set_family(std::move(family));
    const Table<Scalar> old = table_of(child.index());
    std::vector<Scalar> values;
    for (std::size_t i = 0; i < old.size(); ++i) {
      if (i / stride % parent.cardinality() == 0) {
        values.push_back(old.values()[i]);
      } else if (!(old.values()[i] == old.values()[i - stride])) {
        store_.reset(child.index());
        return set_family(std::move(family));
      }
    }
    replace_table(std::move(family), std::move(values), old.entries(),
                  nodes_[child.index()].missing_rows / parent.cardinality());
  }

  /// Vertex i is variable i. Boost.Graph's algorithms accept it.
  [[nodiscard]] const Dag& graph() const noexcept { return dag_; }
  [[nodiscard]] Scope parents(const Variable<>& variable) const {
    return {this->variables(), dag_.parents(index_of(variable))};
  }
  [[nodiscard]] Scope children(const Variable<>& variable) const {
    return {this->variables(), dag_.children(index_of(variable))};
  }
  [[nodiscard]] Scope markov_blanket(const Variable<>& variable) const {
    return {this->variables(), sepset::markov_blanket(dag_, index_of(variable))};
  }

  /// log P(x) for a state of every variable.
  [[nodiscard]] LogScalar<Scalar> log_probability(EvidenceView states) const {
    return log_probability(Assignment{*this, states});
  }
  template <std::same_as<Assignment> A>
  [[nodiscard]] LogScalar<Scalar> log_probability(const A& assignment) const {
    return detail::log_product(*this, assignment);
  }

  /// See `FactorGraphModel`. Throws `InvalidModel` at a missing table or row.
  template <FactorVisitor Visit>
  void for_each_factor(const Visit& visit) const {
    for (Index variable = 0; variable < nodes_.size(); ++variable) visit_factor(variable, visit);
  }

  /// The factors that hold a variable.
  template <FactorVisitor Visit>
  void for_each_factor_of(Index variable, const Visit& visit) const {
    visit_factor(variable, visit);
    for (const Index child : dag_.children(variable)) visit_factor(child, visit);
  }

  friend std::ostream& operator<<(std::ostream& out, const BayesianNetwork& net) {
    for (const Variable<>& variable : net.variables()) {
      const Scope given = net.parents(variable);
      out << variable << (given.empty() ? "" : " | ") << given << '\n';
      const char* excuse = "  no table\n";
      net.store_.visit(variable.index(), [&](const auto& function) {
        excuse = detail::is_printable(function, given) ? nullptr : "  too wide to print\n";
      });
      if (excuse != nullptr) {
        out << excuse;
        continue;
      }
      const Table<Scalar> table = net.table_of(variable.index()).as(Entries::potentials);
      const std::size_t columns = variable.cardinality();
      for (std::size_t row = 0; row * columns < table.size(); ++row) {
        out << "  " << net.variables().entry_name(net.dag_.parents(variable.index()), row)
            << (given.empty() ? "" : ": ");
        for (std::size_t i = 0; i < columns; ++i)
          out << (i == 0 ? "" : " ") << table.values()[row * columns + i];
        out << '\n';
      }
    }
    return out;
  }

 private:
  friend detail::VariableOwner<BayesianNetwork>;

  struct Node {
    std::vector<Index> family;     // The parents, then the variable.
    std::size_t missing_rows = 0;  // Rows not yet set, which are all zero.
    Index tie = no_index;          // Equal for variables that share their table.
  };

  SEPSET_NOINLINE void variable_added() {
    nodes_.push_back({{dag_.add_vertex()}});
    store_.add();
  }

  [[nodiscard]] Index index_of(const Variable<>& variable) const {
    return this->variables().index_of(variable);
  }

  [[nodiscard]] std::vector<Index> family_indices(const Scope& family) const {
    const Variable<>& child = family[family.size() - 1];
    if (family.find(child) + 1 < family.size())
      detail::fail<InvalidModel>({"'", child.name(), "' cannot be its own parent"});
    return family.indices_in(this->variables());
  }

  [[nodiscard]] std::size_t checked_size(std::span<const Index> family) const {
    const std::size_t size = entry_count(Scope{this->variables(), family}.extents());
    if (size > max_table_entries) {
      detail::fail<InvalidModel>({"the table of '", this->variables()[family.back()].name(),
                                  "' would have more than ", max_table_entries, " entries"});
    }
    return size;
  }

  SEPSET_NOINLINE void set_family(std::vector<Index> family) {
    const Registry& registry = this->variables();
    const Index child = family.back();
    const Index refused = dag_.set_parents(child, std::span{family}.first(family.size() - 1));
    if (refused != no_index) {
      detail::fail<InvalidModel>({"an arc from '", registry[refused].name(), "' to '", registry[child].name(),
                                  "' would close a cycle"});
    }
    nodes_[child] = {std::move(family)};
  }

  SEPSET_NOINLINE void set_rows(const Scope& scope, std::vector<Scalar> values, std::size_t rows) {
    std::vector<Index> family = family_indices(scope);
    Table<Scalar> table =
        detail::table_from_rows(std::move(values), rows, family, this->variables(), Entries::potentials);
    set_function(std::move(family), std::move(table));
  }

  template <Factor F>
  void set_function(std::vector<Index> family, F function) {
    const Registry& registry = this->variables();
    detail::check_fit(function, family, registry);
    if constexpr (requires {
                    requires DenseFactor<F>;
                    function.values()[0] = FactorScalar<F>(0);
                  }) {
      detail::normalize_rows<FactorScalar<F>>(function.values(), function.entries(), registry, family);
    } else if (!is_conditional_chain(function, family)) {
      static_cast<void>(checked_size(family));
      auto table = to_table<FactorScalar<F>>(function, Scope{registry, family}.extents());
      if (detail::normalize_rows(table.values(), table.entries(), registry, family)) {
        if constexpr (holds_tables) {
          return set_function(std::move(family),
                              to_table<Scalar>(table, {table.extents().begin(), table.extents().end()}));
        }
        detail::fail<InvalidModel>({"the rows of '", registry[family.back()].name(),
                                    "' are rounded, and the network holds no Table to rescale them into"});
      }
    }
    const Index child = family.back();
    set_family(std::move(family));
    store_.set(child, std::move(function));
  }

  /// Such a function needs no table to have its rows checked.
  template <Factor F>
  [[nodiscard]] bool is_conditional_chain([[maybe_unused]] const F& function,
                                          [[maybe_unused]] std::span<const Index> family) const {
    if constexpr (ChainFactor<F>) {
      return function.chain(Scope{this->variables(), family}.extents())
          .template is_conditional<FactorScalar<F>>();
    }
    return false;
  }

  void replace_table(std::vector<Index> family, std::vector<Scalar> values, Entries entries,
                     std::size_t missing_rows) {
    const Index child = family.back();
    Table<Scalar> table = detail::table_from_rows(std::move(values), 1, family, this->variables(), entries);
    set_family(std::move(family));
    store_.set(child, std::move(table));
    nodes_[child].missing_rows = missing_rows;
  }

  [[nodiscard]] Table<Scalar> table_of(Index variable) const {
    std::vector<Index> extents = Scope{this->variables(), nodes_[variable].family}.extents();
    std::optional<Table<Scalar>> table;
    store_.visit(variable,
                 [&](const auto& function) { table = to_table<Scalar>(function, std::move(extents)); });
    return std::move(*table);
  }

  [[nodiscard]] std::size_t row_of(const Variable<>& child, std::span<const std::string_view> labels) const {
    const Scope given = parents(child);
    if (labels.size() != given.size()) {
      detail::fail<InvalidArgument>({"a row of '", child.name(), "' needs ", given.size(), " labels, for (",
                                     this->variables().name_list(dag_.parents(child.index())), "), not ",
                                     labels.size()});
    }
    std::size_t row = 0;
    for (std::size_t axis = 0; axis < given.size(); ++axis)
      row = row * given[axis].cardinality() + given[axis].state(labels[axis]);
    return row;
  }

  static bool is_unset(std::span<const Scalar> row) {
    return std::all_of(row.begin(), row.end(), [](const Scalar& value) { return value == Scalar(0); });
  }

  [[nodiscard]] std::vector<Scalar> read_row(Index variable, std::size_t row) const {
    const std::vector<Index> extents = Scope{this->variables(), nodes_[variable].family}.extents();
    std::vector<State> states(extents.size());
    for (std::size_t axis = extents.size() - 1, rest = row; axis-- > 0; rest /= extents[axis])
      states[axis] = to_index(rest % extents[axis]);
    std::vector<Scalar> values(extents.back(), Scalar(0));
    store_.visit(variable, [&](const auto& function) {
      for (; states.back() < values.size(); ++states.back())
        values[states.back()] = static_cast<Scalar>(potential_of(function, states));
    });
    if (is_unset(values)) refuse_unset(variable, row);
    return values;
  }

  [[noreturn]] SEPSET_COLD void refuse_unset(Index variable, std::size_t row) const {
    detail::fail<InvalidModel>(
        {detail::row_name(this->variables(), nodes_[variable].family, row), " is not set"});
  }

  void write_row(Index variable, std::size_t row, std::vector<Scalar> values) {
    const std::vector<Index>& family = nodes_[variable].family;
    const std::size_t columns = this->variables().cardinalities()[variable];
    if (values.size() != columns) {
      detail::fail<InvalidModel>({detail::row_name(this->variables(), family, row), " needs ", columns,
                                  " entries, not ", values.size()});
    }
    detail::normalize_row<Scalar>(values, Entries::potentials, this->variables(), family, row);
    if (!store_.is_set(variable)) {
      const std::size_t size = checked_size(family);
      replace_table(family, std::vector<Scalar>(size, Scalar(0)), Entries::potentials, size / columns);
    }
    if (store_.template find<Table<Scalar>>(variable) == nullptr) store_.set(variable, table_of(variable));
    nodes_[variable].tie = no_index;
    Table<Scalar>& table = *store_.template find<Table<Scalar>>(variable);
    const std::span<Scalar> stored = table.values().subspan(row * columns, columns);
    if (nodes_[variable].missing_rows > 0 && is_unset(stored)) --nodes_[variable].missing_rows;
    for (std::size_t i = 0; i < columns; ++i)
      stored[i] = convert_entry(values[i], Entries::potentials, table.entries());
  }

  SEPSET_NOINLINE void require_complete(Index variable) const {
    if (!store_.is_set(variable))
      detail::fail<InvalidModel>({"variable '", this->variables()[variable].name(), "' has no table"});
    if constexpr (holds_tables) {
      if (nodes_[variable].missing_rows == 0) return;
      const Table<Scalar>& table = *store_.template find<Table<Scalar>>(variable);
      std::size_t row = 0;
      while (!is_unset(table.values().subspan(row * table.extents().back(), table.extents().back()))) ++row;
      refuse_unset(variable, row);
    }
  }

  template <typename Visit>
  void visit_factor(Index variable, const Visit& visit) const {
    require_complete(variable);
    store_.visit(variable, [&](const auto& function) {
      const Node& node = nodes_[variable];
      visit(std::span<const Index>{node.family}, function,
            node.tie == no_index ? variable : dag_.size() + node.tie);
    });
  }

  Dag dag_;
  std::vector<Node> nodes_;
  Store store_;
  Index tie_count_ = 0;
};

}  // namespace sepset
