#pragma once

#include <algorithm>
#include <optional>
#include <ostream>
#include <span>
#include <utility>
#include <vector>

#include "sepset/factor/table_factor.hpp"
#include "sepset/model/evaluation.hpp"
#include "sepset/model/function_store.hpp"
#include "sepset/model/variable_owner.hpp"

namespace sepset {

/// A function that several factors of one model share, from `add_function`.
class SharedFunction {
 public:
  SharedFunction(Index id, std::shared_ptr<const Index> identity) noexcept
      : id_(id), identity_(std::move(identity)) {}

  [[nodiscard]] Index id() const noexcept { return id_; }
  friend bool operator==(const SharedFunction&, const SharedFunction&) = default;

 private:
  Index id_;
  std::shared_ptr<const Index> identity_;
};

namespace detail {

/// A product of factors: all of `MarkovRandomField` and `FactorGraph` but their graphs.
///
/// Tables list their entries with the scope's last variable fastest. A wrong shape or a NaN throws
/// `InvalidModel` at once; whether other entries are valid is for the engine's semiring to say.
template <Factor... Factors>
class UndirectedModel : public VariableOwner<UndirectedModel<Factors...>>,
                        public BlanketQueries<UndirectedModel<Factors...>> {
  using Store = StoreOf<Factors...>;

 public:
  using Scalar = typename Store::Scalar;
  static constexpr bool is_directed = false;
  template <Factor F>
  static constexpr bool holds = Store::template holds<F>;
  static constexpr bool holds_chains = Store::holds_chains;
  static constexpr bool holds_tables = Store::template holds<Table<Scalar>>;

  /// `add_factor({a, b}, {{1, 2}, {3, 4}})`. Every form returns the factor's index.
  template <std::size_t Rows, std::size_t Columns>
  Index add_factor(const Scope& scope, const Literal<Scalar> (&rows)[Rows][Columns],
                   Entries entries = Entries::potentials) requires holds_tables {
    return add_rows(scope, flatten<Scalar>(rows, scope), Rows, entries);
  }

  /// All entries in one list.
  template <std::size_t N>
  Index add_factor(const Scope& scope, const Literal<Scalar> (&values)[N],
                   Entries entries = Entries::potentials) requires holds_tables {
    return add_rows(scope, flatten<Scalar>(values, scope), 1, entries);
  }
  template <std::same_as<std::vector<Scalar>> Values>
  Index add_factor(const Scope& scope, Values values,
                   Entries entries = Entries::potentials) requires holds_tables {
    return add_rows(scope, std::move(values), 1, entries);
  }

  Index add_factor(const TableFactor<Scalar>& factor) requires holds_tables {
    return add_factor(factor.scope(), factor.table());
  }

  template <Factor F>
  requires Store::template accepts<F> Index add_factor(const Scope& scope, F function) {
    const std::vector<Index> indices = scope.indices_in(this->variables());
    check(function, indices);
    return attach(indices, store(std::move(function)));
  }

  /// Stores a function once, for any number of factors.
  template <Factor F>
  requires Store::template accepts<F> SharedFunction add_function(F function) {
    return shared_.emplace_back(store(std::move(function)),
                                detail::make_shared<const Index>(to_index(shared_.size())));
  }

  template <std::same_as<SharedFunction> Shared>
  Index add_factor(const Scope& scope, const Shared& shared) {
    const SharedFunction* const found = find_shared(shared.id());
    if (found == nullptr || !(*found == shared))
      fail<InvalidArgument>({"the shared function is from another model"});
    const std::vector<Index> indices = scope.indices_in(this->variables());
    store_.visit(shared.id(), [&](const auto& function) { check(function, indices); });
    return attach(indices, shared.id());
  }

  /// Gives a factor a new function. Others that shared the old one keep it.
  template <Factor F>
  requires Store::template accepts<F> void set_factor(Index factor, F function) {
    check(function, scopes_[checked(factor)]);
    if (find_shared(functions_[factor]) != nullptr) functions_[factor] = store_.add();
    store_.set(functions_[factor], typename Store::template Stored<F>(std::move(function)));
  }

  /// New entries for a factor, in one list.
  void set_factor(Index factor, const std::vector<Literal<Scalar>>& literals,
                  Entries entries = Entries::potentials) requires holds_tables {
    std::vector<Scalar> values;
    append_literals<Scalar>(values, literals, scope(factor));
    set_factor(factor,
               table_from_rows(std::move(values), 1, scopes_[checked(factor)], this->variables(), entries));
  }

  [[nodiscard]] Index factor_count() const noexcept { return scopes_.size(); }
  [[nodiscard]] Scope scope(Index factor) const { return {this->variables(), scopes_[checked(factor)]}; }

  /// A copy of a factor, as a table.
  [[nodiscard]] TableFactor<Scalar> factor(Index index) const {
    const Scope variables = scope(index);
    std::optional<Table<Scalar>> table;
    store_.visit(functions_[index],
                 [&](const auto& function) { table = to_table<Scalar>(function, variables.extents()); });
    return {variables, std::move(*table)};
  }

  /// The variables that share a factor with this one, in the model's order.
  [[nodiscard]] Scope markov_blanket(const Variable<>& variable) const {
    std::vector<Index> blanket;
    for_each_factor_of(this->variables().index_of(variable),
                       [&](std::span<const Index> scope, const auto& /*function*/, Index /*id*/) {
                         blanket.insert(blanket.end(), scope.begin(), scope.end());
                       });
    std::erase(blanket, variable.index());
    std::sort(blanket.begin(), blanket.end());
    blanket.erase(std::unique(blanket.begin(), blanket.end()), blanket.end());
    return {this->variables(), blanket};
  }

  /// The log of the factors' product for a state of every variable: log P(x) + log Z.
  [[nodiscard]] LogScalar<Scalar> log_value(EvidenceView states) const {
    return log_value(Assignment{*this, states});
  }
  template <std::same_as<Assignment> A>
  [[nodiscard]] LogScalar<Scalar> log_value(const A& assignment) const {
    return log_product(*this, assignment);
  }

  /// See `FactorGraphModel`.
  template <FactorVisitor Visit>
  void for_each_factor(const Visit& visit) const {
    for (Index index = 0; index < factor_count(); ++index) visit_factor(index, visit);
  }

  /// The factors that hold a variable, the latest first.
  template <FactorVisitor Visit>
  void for_each_factor_of(Index variable, const Visit& visit) const {
    for (Index link = last_links_[variable]; link != no_index; link = previous_links_[link])
      visit_factor(scopes_.list_of(link), visit);
  }

  friend std::ostream& operator<<(std::ostream& out, const UndirectedModel& model) {
    for (const Variable<>& variable : model.variables()) out << variable << '\n';
    for (Index index = 0; index < model.factor_count(); ++index) {
      const Scope scope = model.scope(index);
      out << "factor " << index << " (" << scope << "): ";
      model.store_.visit(model.functions_[index], [&](const auto& function) {
        is_printable(function, scope) ? out << model.factor(index).table() << '\n'
                                      : out << "too wide to print\n";
      });
    }
    return out;
  }

 private:
  friend VariableOwner<UndirectedModel>;

  void variable_added() { last_links_.push_back(no_index); }

  [[nodiscard]] const SharedFunction* find_shared(Index id) const noexcept {
    const auto found = std::partition_point(shared_.begin(), shared_.end(),
                                            [id](const SharedFunction& other) { return other.id() < id; });
    return found != shared_.end() && found->id() == id ? &*found : nullptr;
  }

  [[nodiscard]] Index checked(Index factor) const {
    if (factor >= factor_count())
      fail<InvalidArgument>({"the model has ", factor_count(), " factors, so none at index ", factor});
    return factor;
  }

  template <Factor F>
  void check(const F& function, std::span<const Index> scope) const {
    const Registry& registry = this->variables();
    check_fit(function, scope, registry);
    if constexpr (DenseFactor<F> && std::floating_point<FactorScalar<F>>) {
      for (std::size_t i = 0; i < function.values().size(); ++i) {
        if (!std::isnan(function.values()[i])) continue;
        fail<InvalidModel>({"the factor over (", registry.name_list(scope), ") holds NaN at (",
                            registry.entry_name(scope, i), ")"});
      }
    }
  }

  template <Factor F>
  Index store(F function) {
    const Index id = store_.add();
    store_.set(id, typename Store::template Stored<F>(std::move(function)));
    return id;
  }

  Index add_rows(const Scope& scope, std::vector<Scalar> values, std::size_t rows, Entries entries) {
    return add_factor(scope, table_from_rows(std::move(values), rows, scope.indices_in(this->variables()),
                                             this->variables(), entries));
  }

  Index attach(std::span<const Index> scope, Index function) {
    const Index index = factor_count();
    scopes_.append(scope);
    functions_.push_back(function);
    for (const Index variable : scope)
      previous_links_.push_back(std::exchange(last_links_[variable], to_index(previous_links_.size())));
    return index;
  }

  template <typename Visit>
  void visit_factor(Index index, const Visit& visit) const {
    store_.visit(functions_[index],
                 [&](const auto& function) { visit(scopes_[index], function, functions_[index]); });
  }

  Store store_;
  std::vector<SharedFunction> shared_;
  IndexLists scopes_;
  std::vector<Index> functions_;
  std::vector<Index> previous_links_;  // For each item of `scopes_`, the one before it with the same variable.
  std::vector<Index> last_links_;
};

}  // namespace detail
}  // namespace sepset
