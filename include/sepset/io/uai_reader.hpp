#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/io/building_order.hpp"
#include "sepset/io/network_builder.hpp"

namespace sepset {

namespace io {

inline constexpr Syntax uai_syntax{.blanks = "", .punctuation = "", .line_comment = "#"};

inline Index read_cardinality(Scanner& in, std::size_t variable) {
  const std::size_t start = in.offset();
  const auto cardinality = in.number<std::size_t>("a variable's number of states");
  if (cardinality == 0 || cardinality > max_cardinality)
    in.fail_at(start,
               {"variable ", variable, " has ", cardinality, " states; it needs 1 to ", max_cardinality});
  return to_index(cardinality);
}

inline Index read_variable_index(Scanner& in, std::size_t count) {
  const std::size_t start = in.offset();
  const auto variable = in.number<Index>("a variable's index");
  if (variable >= count) in.fail_at(start, {"there is no variable ", variable, " among ", count});
  return variable;
}

template <std::floating_point T>
T read_potential(Scanner& in, std::size_t table) {
  const std::size_t start = in.offset();
  const T value = in.number<T>("a table entry");
  if (!SumProduct::is_valid(value))
    in.fail_at(start, {"table ", table, " holds ", detail::describe(value),
                       "; entries must be finite and not negative"});
  return value;
}

/// A UAI file's contents. Variables and states are called "0", "1", ...
template <std::floating_point T>
class UaiFile {
 public:
  UaiFile(std::string_view text, std::string_view source) : in_(text, source, uai_syntax) {
    const Token kind = in_.next();
    if (!kind.is("MARKOV") && !kind.is("BAYES")) in_.unexpected(kind, "MARKOV or BAYES");
    is_bayes_ = kind.is("BAYES");
    read_cardinalities();
    read_scopes();
    for (Index factor = 0; factor < scopes_.size(); ++factor) read_table(factor);
    in_.expect_end("the end of the file after the last table");
  }

  [[nodiscard]] bool is_bayes() const noexcept { return is_bayes_; }

  /// The tables as written.
  [[nodiscard]] TableGraph<T> factor_graph() const {
    auto graph = with_variables<TableGraph<T>>();
    for (Index factor = 0; factor < scopes_.size(); ++factor) {
      in_.at(tables_at_[factor], [&] {
        graph.add_factor(Scope{graph.variables(), scopes_[factor]}, tables_[factor]);
      });
    }
    return graph;
  }

  /// Each table as the conditional of its last variable. Throws `FileError` if they are not that.
  [[nodiscard]] TableNetwork<T> network() const {
    if (!is_bayes_)
      in_.fail_at(0, {"this is a MARKOV model, not a Bayesian network; read it with read_factor_graph"});
    auto net = with_variables<TableNetwork<T>>();
    std::vector<bool> tabled(cardinalities_.size());
    for (const Index factor : building_order(scopes_, net.variables().size())) {
      const std::span<const Index> family = scopes_[factor];
      if (family.empty() || tabled[family.back()])
        in_.fail_at(tables_at_[factor], {"this table is no variable's only conditional", advice});
      tabled[family.back()] = true;
      try {
        net.set_cpt(net.variables()[family.back()] | Scope{net.variables(), family.first(family.size() - 1)},
                    tables_[factor]);
      } catch (const Error& error) {
        in_.fail_at(tables_at_[factor], {error.what(), advice});
      }
    }
    if (scopes_.size() != tabled.size())
      in_.fail_at(0, {"there are ", scopes_.size(), " tables for ", tabled.size(), " variables", advice});
    return net;
  }

 private:
  static constexpr std::string_view advice =
      "; so this is no Bayesian network, and can be read only as a factor graph";

  template <typename Model>
  [[nodiscard]] Model with_variables() const {
    Model model;
    for (Index variable = 0; variable < cardinalities_.size(); ++variable)
      model.add_variable(std::to_string(variable), cardinalities_[variable]);
    return model;
  }

  void read_cardinalities() {
    std::size_t states = 0;
    const std::size_t limit = max_implied_entries + in_.remaining();
    for (auto count = in_.number<Index>("the number of variables"); count > 0; --count) {
      const std::size_t start = in_.offset();
      cardinalities_.push_back(read_cardinality(in_, cardinalities_.size()));
      if ((states += cardinalities_.back()) > limit)
        in_.fail_at(start,
                    {"the variables have more than the limit of ", limit, " states for a file of this size"});
    }
  }

  void read_scopes() {
    for (auto count = in_.number<Index>("the number of factors"); count > 0; --count) {
      for (auto size = in_.number<Index>("the size of a scope"); size > 0; --size)
        scopes_.push(read_variable_index(in_, cardinalities_.size()));
      scopes_.close();
    }
  }

  void read_table(Index factor) {
    std::size_t needed = 1;
    for (const Index variable : scopes_[factor]) needed = saturating_product(needed, cardinalities_[variable]);
    tables_at_.push_back(in_.offset());
    const auto size = in_.number<std::size_t>("the size of a table");
    if (size != needed)
      in_.fail_at(tables_at_.back(),
                  {"table ", factor, " declares ", size, " entries, but its scope has ", needed});
    if (size > in_.remaining())
      in_.fail_at(tables_at_.back(), {"the file ends before the ", size, " entries of table ", factor});
    for (T& value : tables_.emplace_back(size)) value = read_potential<T>(in_, factor);
  }

  Scanner in_;
  bool is_bayes_ = false;
  std::vector<Index> cardinalities_;
  IndexLists scopes_;
  std::vector<std::vector<T>> tables_;
  std::vector<std::size_t> tables_at_;
};

}  // namespace io

/// A factor graph from UAI text, MARKOV or BAYES, with the tables as written. `source` names it in a
/// `FileError`.
template <std::floating_point T = double>
[[nodiscard]] TableGraph<T> parse_uai(std::string_view text, std::string_view source = "UAI") {
  return io::UaiFile<T>{text, source}.factor_graph();
}

}  // namespace sepset
