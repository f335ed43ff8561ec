#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "sepset/factor/distance.hpp"
#include "sepset/factor/noisy_max.hpp"
#include "sepset/factor/sparse_table.hpp"
#include "sepset/infer/chain_graph_model.hpp"
#include "sepset/io/sepset_text.hpp"
#include "sepset/model/markov_random_field.hpp"
#include "sepset/model/plates.hpp"

namespace sepset {

namespace io {

template <typename F, template <typename> typename Kind>
concept FactorOfKind = std::floating_point<FactorScalar<F>> && std::same_as<F, Kind<FactorScalar<F>>>;

template <typename M>
inline constexpr bool is_chain_graph = std::same_as<M, ChainGraphModel<typename M::Scalar>>;
template <typename M>
inline constexpr bool is_markov_field = false;
template <typename... Factors>
inline constexpr bool is_markov_field<MarkovRandomField<Factors...>> = true;

template <typename = void>
class SepsetWriter : SepsetOut {
 public:
  template <FactorGraphModel Model>
  std::string write(const Model& model, const std::vector<Plate>& plates) && {
    start(Model::is_directed       ? "bayesian_network"
          : is_chain_graph<Model>  ? "chain_graph"
          : is_markov_field<Model> ? "markov_random_field"
                                   : "factor_graph");
    return std::move(*this).write_records(model, plates) + "end\n";
  }

  /// What stands between the kind and `end`.
  template <FactorGraphModel Model>
  std::string write_records(const Model& model, const std::vector<Plate>& plates) && {
    const std::shared_ptr<const Registry> variables = model.shared_variables();
    for (const Variable<>& variable : *variables) write_variable(variable);
    if constexpr (is_chain_graph<Model>) {
      model.for_each_component(
          [&](std::span<const Index> members, const std::vector<TableFactor<typename Model::Scalar>>& factors) {
            for (const auto& factor : factors)
              write_factor(factor.scope().indices_in(*variables), factor.table(), to_index(functions_.size()),
                           *variables);
            text += "component";
            list(members);
            text += '\n';
          });
    } else {
      model.for_each_factor([&](std::span<const Index> scope, const auto& function, Index id) {
        write_factor(scope, function, id, *variables);
      });
    }
    for (const Plate& plate : plates) {
      text += "plate";
      quote(plate.name);
      number(plate.count);
      list(plate.variables.indices_in(*variables));
      text += '\n';
    }
    return std::move(text);
  }

 private:
  template <Factor F>
  void write_factor(std::span<const Index> scope, const F& function, Index id, const Registry& variables) {
    text += "factor";
    list(scope);
    const auto [first, is_new] = functions_.try_emplace(id, factors_++);
    if (is_new) {
      using T = FactorScalar<F>;
      text += std::same_as<T, float> ? " float " : std::same_as<T, long double> ? " long_double " : " double ";
      if (!write_function(function))
        detail::fail<FileError>(
            {"the factor over (", variables.name_list(scope),
             ") has a type of your own, which a file cannot hold; replace it by its table"});
    } else {
      detail::append(text, {" shares ", first->second});
    }
    text += '\n';
  }

  template <typename... Numbers>
  void parameters(std::string_view kind, Numbers... numbers) {
    text += kind;
    (number(numbers), ...);
  }

  template <Factor F>
  bool write_function(const F& function) {
    if constexpr (DenseFactor<F>) {
      parameters(function.entries() == Entries::energies ? "energies" : "potentials");
      list(function.values());
    } else if constexpr (FactorOfKind<F, Potts>) {
      parameters("potts", function.same, function.different);
    } else if constexpr (FactorOfKind<F, Ising>) {
      parameters("ising", function.coupling);
    } else if constexpr (FactorOfKind<F, TruncatedLinear> || FactorOfKind<F, TruncatedQuadratic>) {
      parameters(FactorOfKind<F, TruncatedLinear> ? "truncated_linear" : "truncated_quadratic", function.weight,
                 function.cap);
    } else if constexpr (FactorOfKind<F, Parity>) {
      parameters("parity", function.even, function.odd);
    } else if constexpr (FactorOfKind<F, Cardinality>) {
      parameters("cardinality");
      list(function.by_count);
    } else if constexpr (FactorOfKind<F, NoisyOr>) {
      parameters("noisy_or", function.leak);
      list(function.strengths);
    } else if constexpr (FactorOfKind<F, NoisyMax>) {
      parameters("noisy_max");
      list(function.leak());
      for (const auto& rows : function.effects()) {
        for (const auto& row : rows) list(row);
      }
    } else if constexpr (FactorOfKind<F, DeterministicTable>) {
      parameters("deterministic [");
      for (const auto& entry : function.listed()) number(entry.states.back());
      text += " ]";
    } else if constexpr (FactorOfKind<F, SparseTable>) {
      parameters("sparse", function.otherwise(), function.listed().size());
      for (const auto& entry : function.listed()) {
        list(entry.states);
        number(entry.potential);
      }
    } else if constexpr (std::same_as<F, Chain>) {
      parameters("chain", function.moves().size());
      for (const Chain::Move& move : function.moves())
        parameters("", move.position, move.from, move.state, move.to, move.weight);
    } else {
      return false;
    }
    return true;
  }

  std::unordered_map<Index, Index> functions_;  // The first factor of each.
  Index factors_ = 0;
};

}  // namespace io

/// A model as the text of a `.sepset` file. Throws `FileError` for a factor type that is not the library's.
template <FactorGraphModel Model>
requires std::floating_point<typename Model::Scalar>
[[nodiscard]] std::string to_sepset(const Model& model) {
  return io::SepsetWriter<std::void_t<Model>>{}.write(model, {});
}

/// The same with plates, which stay rolled.
template <FactorGraphModel Model>
[[nodiscard]] std::string to_sepset(const PlateModel<Model>& model) {
  return io::SepsetWriter<std::void_t<Model>>{}.write(model.pattern(), model.plates());
}

}  // namespace sepset
