#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sepset/io/definitions.hpp"
#include "sepset/io/sepset_writer.hpp"

namespace sepset {

namespace io {

/// Reads into a model that holds the file's factor types, or else holds tables. A file's plates are returned
/// apart.
template <FactorGraphModel Model>
class SepsetReader : SepsetText {
  using T = typename Model::Scalar;

 public:
  using SepsetText::SepsetText;
  /// For a model within a file of another kind.
  explicit SepsetReader(const SepsetText& outer) : SepsetText(outer) {}

  std::pair<Model, std::vector<Plate>> read() && {
    const std::string_view wanted = Model::is_directed ? "bayesian_network" : "chain_graph";
    if ((Model::is_directed || is_chain_graph<Model>)&&!kind.is(wanted))
      scanner.fail_at(kind.offset, {"this file holds a ", kind.text, ", not a ", wanted});
    if (!is_discrete_graph())
      scanner.fail_at(kind.offset,
                      {"this file holds a ", kind.text, ", which read_sepset reads into that family's type"});
    if (!is_chain_graph<Model> && kind.is("chain_graph"))
      scanner.fail_at(kind.offset, {"this file holds a chain_graph; read it as a ChainGraphModel"});
    auto contents = read_records(scanner);
    scanner.expect("end");
    scanner.expect_end("nothing after 'end'");
    return contents;
  }

  /// Leaves `outer` before the `end`.
  std::pair<Model, std::vector<Plate>> read_records(Scanner& outer) {
    find_shared();
    std::vector<Plate> plates;
    Token word = scanner.next();
    for (; !word.is("end"); word = scanner.next()) {
      scanner.at(word.offset, [&] {
        if (word.is("variable")) return read_variable(model_);
        if (word.is("factor")) return read_factor(word.offset);
        if (word.is("plate"))
          return plates.push_back({quoted(), scanner.number<Index>("a count"), read_scope()});
        if constexpr (is_chain_graph<Model>) {
          if (word.is("component")) return model_.add_component(read_scope(), std::exchange(waiting_, {}));
        }
        scanner.unexpected(word, "'variable', 'factor', 'plate' or 'end'");
      });
    }
    if (!waiting_.empty()) scanner.fail_at(word.offset, {"the last factors are in no component"});
    if constexpr (Model::is_directed) definitions_.set_all(model_.variables(), scanner);
    scanner.at(word.offset, [&] { model_.for_each_factor(detail::AnyFactorVisitor{}); });
    outer.rewind(word.offset);
    return {std::move(model_), std::move(plates)};
  }

 private:
  /// A function must be added as shared when it is first met.
  void find_shared() {
    if (!scanner.may_hold("shares")) return;
    const std::size_t start = scanner.offset();
    for (Token token = scanner.next(); !token.is_end(); token = scanner.next()) {
      if (token.is("shares")) shared_[scanner.number<Index>("a factor's number")];
    }
    scanner.rewind(start);
  }

  Scope read_scope() { return scope(model_.variables()); }

  void read_factor(std::size_t at) {
    factor_at_ = at;
    scope_ = read_scope();
    if (Model::is_directed) claim_child(scope_, has_distribution_);
    const Token type = scanner.next();
    if (type.is("shares")) {
      const auto sharer = scanner.number<Index>("a factor's number");
      const auto& first = shared_[sharer];
      if (!first) detail::fail<InvalidModel>({"this factor shares the function of none that came before"});
      if constexpr (Model::is_directed) {
        define([this, source = *first](const AnyFamily& family) { model_.tie_cpt(family, source); }, sharer);
      } else if constexpr (!is_chain_graph<Model>) {
        const auto tabulated = tabulated_.find(sharer);
        tabulated != tabulated_.end() && tabulated->second.first != scope_.extents()
            ? tabulated->second.second()
            : static_cast<void>(model_.add_factor(scope_, *first));
      }
    } else {
      if (!type.is("float") && !type.is("double") && !type.is("long_double"))
        scanner.unexpected(type, "a number type or 'shares'");
      scalar_ = type.text;
      read_function(scanner.next());
    }
    ++factors_;
  }

  void define(std::function<void(const AnyFamily&)> set, Index needed = no_index) {
    std::vector<Index> family;
    for (const Variable<>& variable : scope_) family.push_back(variable.index());
    definitions_.add(family, factor_at_, std::move(set), needed);
  }

  /// In the file's type first, which is what its digits were rounded for.
  template <typename Number = T>
  Number number() {
    const std::size_t at = scanner.offset();
    const long double value = scalar_ == "float"    ? scanner.number<float>("a number")
                              : scalar_ == "double" ? scanner.number<double>("a number")
                                                    : scanner.number<long double>("a number");
    const auto own = static_cast<Number>(value);
    if ((own == 0) != (value == 0) || std::isinf(own) != std::isinf(value))
      scanner.fail_at(at, {"this number is out of the range of the model's number type"});
    return own;
  }
  std::vector<T> numbers() {
    return list([&] { return number(); });
  }

  void read_function(const Token& form) {
    const std::vector<Index> extents = scope_.extents();
    const auto count = [&] { return scanner.number<Index>("a whole number"); };
    if (form.is("potentials") || form.is("energies"))
      return add(Table<T>{extents, numbers(), form.is("energies") ? Entries::energies : Entries::potentials});
    if (form.is("potts")) return add(Potts<T>{number(), number()});
    if (form.is("ising")) return add(Ising<T>{number()});
    if (form.is("truncated_linear")) return add(TruncatedLinear<T>{number(), number()});
    if (form.is("truncated_quadratic")) return add(TruncatedQuadratic<T>{number(), number()});
    if (form.is("parity")) return add(Parity<T>{number(), number()});
    if (form.is("cardinality")) return add(Cardinality<T>{numbers()});
    if (form.is("deterministic")) return add(DeterministicTable<T>{extents, indices()});
    if (form.is("noisy_or")) {
      const T leak = number();
      return add(NoisyOr<T>{numbers(), leak});
    }
    if (form.is("noisy_max")) {
      std::vector<T> leak = numbers();
      std::vector<std::vector<std::vector<T>>> effects(std::max<std::size_t>(extents.size(), 1) - 1);
      for (std::size_t parent = 0; parent < effects.size(); ++parent) {
        while (effects[parent].size() < extents[parent]) effects[parent].push_back(numbers());
      }
      return add(NoisyMax<T>{std::move(effects), std::move(leak)});
    }
    if (form.is("sparse")) {
      const T otherwise = number();
      std::vector<typename SparseTable<T>::Entry> entries;
      for (const Index size = count(); entries.size() < size;) entries.push_back({indices(), number()});
      return add(SparseTable<T>{extents, std::move(entries), otherwise});
    }
    if (!form.is("chain")) scanner.unexpected(form, "a kind of factor");
    std::vector<Chain::Move> moves;
    for (const Index size = count(); moves.size() < size;)
      moves.push_back({count(), count(), count(), count(), number<double>()});
    add(Chain{extents, moves});
  }

  template <Factor F>
  void add(F function) {
    const auto shared = shared_.find(factors_);
    if constexpr (is_chain_graph<Model> && std::same_as<F, Table<T>>) {
      waiting_.emplace_back(scope_, std::move(function));
    } else if constexpr (Model::is_directed && holds<F>) {
      define([this, own = std::move(function)](const AnyFamily& family) mutable {
        model_.set_cpt(family, std::move(own));
      });
      if (shared != shared_.end()) shared->second = scope_[scope_.size() - 1];
    } else if constexpr (holds<F>) {
      shared != shared_.end()
          ? model_.add_factor(scope_, shared->second.emplace(model_.add_function(std::move(function))))
          : model_.add_factor(scope_, std::move(function));
    } else if constexpr (!std::same_as<F, Table<T>>) {
      detail::check_fit(function, scope_.indices_in(model_.variables()), model_.variables());
      if (shared != shared_.end())
        tabulated_[factors_] = {scope_.extents(), [this, function] { add(function); }};
      add(to_table<T>(function, scope_.extents()));
    } else {
      detail::fail<InvalidModel>({"the model's type holds neither this factor's type nor tables"});
    }
  }

  template <typename F>
  static constexpr bool holds = requires {
    requires Model::template holds<F>;
  };

  Model model_;
  Scope scope_;
  std::string_view scalar_;
  Index factors_ = 0;
  std::size_t factor_at_ = 0;
  std::vector<bool> has_distribution_;
  Definitions<std::void_t<Model>> definitions_;
  std::unordered_map<Index, std::optional<std::conditional_t<Model::is_directed, Variable<>, SharedFunction>>>
      shared_;
  /// Shared functions that became tables: their shape, and what adds one of another shape.
  std::unordered_map<Index, std::pair<std::vector<Index>, std::function<void()>>> tabulated_;
  std::vector<TableFactor<T>> waiting_;  // For their component.
};

template <typename M>
struct PatternOf {
  using Type = M;
};
template <typename M>
struct PatternOf<PlateModel<M>> {
  using Type = M;
};

}  // namespace io

/// What a `.sepset` file can be read as: a run-time model, or plates over one.
template <typename M>
concept StorableModel = FactorGraphModel<typename io::PatternOf<M>::Type> &&
    std::floating_point<typename io::PatternOf<M>::Type::Scalar>;

/// A factor whose type the model does not list becomes a table. An undirected model takes a network's file too,
/// and a model that is no `PlateModel` gets a file's plates unrolled. Throws `FileError`.
template <StorableModel Model>
[[nodiscard]] Model parse_sepset(std::string_view text, std::string_view source = "sepset") {
  using Pattern = typename io::PatternOf<Model>::Type;
  auto [pattern, plates] = io::SepsetReader<Pattern>{text, source}.read();
  try {
    if constexpr (!std::same_as<Model, Pattern>) {
      return Model{std::move(pattern), std::move(plates)};
    } else if constexpr (!io::is_chain_graph<Model>) {
      return plates.empty() ? std::move(pattern)
                            : PlateModel<Model>{std::move(pattern), std::move(plates)}.unrolled();
    } else {
      if (!plates.empty()) detail::fail<InvalidModel>({"a chain graph has no plates"});
      return std::move(pattern);
    }
  } catch (const Error& error) {
    detail::fail<FileError>({source, ": ", error.what()});
  }
}

/// `parse_sepset` of a file.
template <typename Model>
requires StorableModel<Model> || io::HasRecords<Model>
[[nodiscard]] Model read_sepset(const std::filesystem::path& path) {
  return parse_sepset<Model>(io::read_file(path), path.string());
}

}  // namespace sepset
