#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "sepset/factor/chain.hpp"
#include "sepset/factor/lambda.hpp"
#include "sepset/factor/scope.hpp"
#include "sepset/factor/table.hpp"

namespace sepset {

/// A type that is in the list.
template <typename F, typename... List>
concept OneOf = (std::same_as<F, List> || ...);

namespace detail {

/// A factor that loses nothing by being wrapped in a `Lambda`.
template <typename F>
concept PlainCallable =
    !ShapedFactor<F> && !EnergyFactor<F> && !requires(const F& factor, std::span<const Index> extents) {
  factor.misfit(extents);
};

template <Factor F>
struct FunctionArray {
  std::vector<std::optional<F>> functions;
  PlainVector<Index> vacant;
};

/// A model's functions, each type in an array of its own, addressed by ids that count up from zero.
template <Factor... Fs>
class FunctionStore : FunctionArray<Fs>... {
 public:
  using Scalar = std::common_type_t<FactorScalar<Fs>...>;

  template <typename F>
  static constexpr bool holds = OneOf<F, Fs...>;
  static constexpr bool holds_chains = (ChainFactor<Fs> || ...);

  /// Static tables may stand in for run-time ones, and a `Lambda` takes any plain callable.
  template <typename F>
  using Stored = std::conditional_t<
      holds<F>, F,
      std::conditional_t<std::convertible_to<F, Table<Scalar>>, Table<Scalar>,
                         Lambda<std::conditional_t<std::floating_point<Scalar>, Scalar, double>>>>;
  template <typename F>
  static constexpr bool accepts = holds<F> ||
                                  (holds<Stored<F>> && (DenseFactor<Stored<F>> || PlainCallable<F>));

  [[nodiscard]] Index size() const noexcept { return to_index(places_.size()); }
  [[nodiscard]] bool is_set(Index id) const noexcept { return places_[id].type != no_index; }

  /// A new id, with no function yet.
  Index add() {
    places_.push_back({});
    return size() - 1;
  }

  template <OneOf<Fs...> F>
  void set(Index id, F function) {
    reset(id);
    FunctionArray<F>& array = *this;
    if (array.vacant.empty()) {
      array.vacant.push_back(to_index(array.functions.size()));
      array.functions.emplace_back();
    }
    array.functions[array.vacant.back()].emplace(std::move(function));
    places_[id] = {type_of<F>(), array.vacant.back()};
    array.vacant.pop_back();
  }

  void reset(Index id) {
    const Place place = std::exchange(places_[id], Place{});
    const auto vacate = [&](auto& array) {
      array.functions[place.position].reset();
      array.vacant.push_back(place.position);
    };
    ((place.type == type_of<Fs>() ? vacate(static_cast<FunctionArray<Fs>&>(*this)) : void()), ...);
  }

  /// The function if it has this type, else null.
  template <OneOf<Fs...> F>
  [[nodiscard]] F* find(Index id) noexcept {
    return places_[id].type == type_of<F>() ? &*FunctionArray<F>::functions[places_[id].position] : nullptr;
  }

  template <OneOf<Fs...> F>
  [[nodiscard]] const F* find(Index id) const noexcept {
    return places_[id].type == type_of<F>() ? &*FunctionArray<F>::functions[places_[id].position] : nullptr;
  }

  template <typename Visit>
  void visit(Index id, const Visit& visitor) const {
    const Place place = places_[id];
    ((place.type == type_of<Fs>() ? void(visitor(*FunctionArray<Fs>::functions[place.position])) : void()),
     ...);
  }

 private:
  struct Place {
    Index type = no_index;
    Index position = 0;
  };

  template <typename F>
  static constexpr Index type_of() noexcept {
    constexpr std::array matches{std::same_as<F, Fs>...};
    Index type = 0;
    while (!matches[type]) ++type;
    return type;
  }

  PlainVector<Place> places_;
};

template <typename... Fs>
struct DefaultedStore {
  using Type = FunctionStore<Fs...>;
};
template <>
struct DefaultedStore<> {
  using Type = FunctionStore<Table<>>;
};

/// An empty list of factor types means `Table<>`.
template <typename... Fs>
using StoreOf = typename DefaultedStore<Fs...>::Type;

SEPSET_NOINLINE inline std::string shape_name(std::span<const Index> extents) {
  std::string shape = extents.empty() ? "()" : "";
  for (const Index extent : extents) append(shape, {shape.empty() ? "" : " x ", extent});
  return shape;
}

/// Throws `InvalidModel` unless a function of these extents fits the scope.
SEPSET_NOINLINE inline void check_shape(std::span<const Index> extents, std::span<const Index> scope,
                                        const Registry& registry) {
  std::vector<Index> needed(scope.size());
  for (std::size_t axis = 0; axis < scope.size(); ++axis) needed[axis] = registry.cardinalities()[scope[axis]];
  if (std::equal(extents.begin(), extents.end(), needed.begin(), needed.end())) return;
  fail<InvalidModel>({"the table over (", registry.name_list(scope), ") has shape ", shape_name(extents),
                      ", but its variables need ", shape_name(needed)});
}

/// Throws `InvalidModel` if the function's `extents` or `misfit` rule out this scope.
template <Factor F>
void check_fit([[maybe_unused]] const F& function, [[maybe_unused]] std::span<const Index> scope,
               [[maybe_unused]] const Registry& registry) {
  if constexpr (ShapedFactor<F>) check_shape(function.extents(), scope, registry);
  if constexpr (requires { function.misfit(scope); }) {
    PlainVector<Index> extents(scope);
    for (Index& extent : extents) extent = registry.cardinalities()[extent];
    const auto cause = function.misfit(extents);
    if (!cause.empty()) fail<InvalidModel>({"the factor over (", registry.name_list(scope), ") ", cause});
  }
}

/// Whether a model prints a function's entries.
template <Factor F>
bool is_printable(const F& /*function*/, const Scope& scope) {
  return DenseFactor<F> || entry_count(scope.extents()) <= 4096;
}

/// A table over `scope` from `rows` rows of values. One row stands for all values in one list.
template <ScalarType T>
Table<T> table_from_rows(std::vector<T> values, std::size_t rows, std::span<const Index> scope,
                         const Registry& registry, Entries entries) {
  std::vector<Index> extents(scope.size());
  for (std::size_t axis = 0; axis < scope.size(); ++axis) extents[axis] = registry.cardinalities()[scope[axis]];
  const std::size_t needed = entry_count(extents);
  const std::size_t columns = extents.empty() ? 1 : extents.back();
  if (values.size() != needed || (rows != 1 && rows != needed / columns)) {
    fail<InvalidModel>({"the table over (", registry.name_list(scope), ") needs ", needed / columns,
                        " rows of ", columns, " entries, but was given ", rows, " of ", values.size() / rows});
  }
  return {std::move(extents), std::move(values), entries};
}

template <ScalarType T>
void append_literals(std::vector<T>& values, std::span<const Literal<T>> literals, const Scope& scope) {
  for (const Literal<T>& literal : literals) {
    values.push_back(static_cast<T>(literal));
    if constexpr (std::same_as<T, float>) {
      if (is_lost_in<T>(literal)) {
        fail<InvalidModel>({"the table that ends with '", scope.empty() ? "" : scope[scope.size() - 1].name(),
                            "' holds ", literal, ", which a float cannot"});
      }
    }
  }
}

template <ScalarType T, std::size_t Rows, std::size_t Columns>
std::vector<T> flatten(const Literal<T> (&rows)[Rows][Columns], const Scope& scope) {
  std::vector<T> values;
  for (const auto& row : rows) append_literals<T>(values, row, scope);
  return values;
}

template <ScalarType T, std::size_t N>
std::vector<T> flatten(const Literal<T> (&row)[N], const Scope& scope) {
  std::vector<T> values;
  append_literals<T>(values, row, scope);
  return values;
}

}  // namespace detail
}  // namespace sepset
