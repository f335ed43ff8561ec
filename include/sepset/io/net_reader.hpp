#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/io/network_builder.hpp"
#include "sepset/model/gaussian_network.hpp"

namespace sepset::io {

inline constexpr Syntax net_syntax{
    .blanks = "", .punctuation = "{}();=|,", .line_comment = "%", .escapes = true};
/// Within `normal(...)`. Elsewhere these signs may be part of a name.
inline constexpr Syntax net_expression_syntax{.blanks = "", .punctuation = "{}();=|,+-*", .line_comment = "%"};

/// Whether Hugin's NET text has a continuous node.
inline bool has_continuous_nodes(std::string_view text, std::string_view source) {
  Scanner in{text, source, net_syntax};
  if (!in.may_hold("continuous")) return false;
  for (Token token = in.next(); !token.is_end(); token = in.next()) {
    if (token.is("continuous") && in.peek().is("node")) return true;
  }
  return false;
}

/// Hugin's NET language: a `net`, or one `class` without instances.
template <typename Network>
class NetReader {
  using Builder = NetworkBuilder<Network>;
  using T = typename Network::Scalar;

 public:
  NetReader(std::string_view text, std::string_view source)
      : in_(text, source, net_syntax), expression_(text, source, net_expression_syntax) {}

  Network read() && {
    const Token first = in_.peek();
    if (first.is_end()) in_.unexpected(first, "a network");
    const bool is_class = first.is("class");
    if (is_class || first.is("net")) {
      in_.next();
      if (!in_.peek().is("{")) in_.phrase("a name or '{'");
      in_.expect("{");
    }
    if (first.is("net")) read_attributes([](const Token& /*name*/) { return false; });
    while (is_class ? !in_.accept('}') : !in_.peek().is_end()) read_statement(is_class);
    in_.expect_end("the end of the file, since only one class is supported");
    builder_.require_variables(in_.offset());
    return std::move(builder_).finish();
  }

 private:
  void read_statement(bool is_in_class) {
    Token word = in_.next();
    if (is_in_class && in_.accept('=')) return in_.skip_statement();
    if (word.is("potential")) return read_potential(word.offset);
    const bool is_real = word.is("continuous");
    if (is_real || word.is("discrete")) word = in_.next();
    if (word.is("node")) return read_node(is_real);
    for (const std::string_view kind : {"decision", "utility", "function", "instance", "temporal"}) {
      if (word.is(kind)) builder_.refuse_node(in_.name("a node's name"), kind);
    }
    in_.unexpected(word, "'node' or 'potential'");
  }

  /// Up to the closing brace. `read(name)` reads a value and says so, or has it skipped.
  template <typename Read>
  void read_attributes(const Read& read) {
    while (!in_.accept('}')) {
      const Token name = in_.name("an attribute or '}'");
      in_.expect("=");
      read(name) ? in_.expect(";") : in_.skip_statement();
    }
  }

  std::vector<std::string> read_list() {
    std::vector<std::string> items;
    for (in_.expect("("); !in_.accept(')'); in_.accept(',')) {
      items.push_back(in_.unquoted(in_.peek().quoted ? in_.next() : in_.name("a state or ')'")));
    }
    return items;
  }

  void read_node(bool is_real) {
    const Token name = in_.phrase("a node's name");
    in_.expect("{");
    std::vector<std::string> labels;
    std::vector<std::string> values;
    read_attributes([&](const Token& attribute) {
      if (!attribute.is("states") && !attribute.is("state_values")) return false;
      if (!std::exchange(attribute.is("states") ? labels : values, read_list()).empty())
        in_.fail_at(attribute.offset, {"node '", name.text, "' has '", attribute.text, "' twice"});
      return true;
    });
    // Numbered and interval nodes leave their labels empty.
    if (labels.empty() && !is_real) in_.fail_at(name.offset, {"node '", name.text, "' has no states"});
    for (std::size_t state = 0; state < labels.size(); ++state) {
      if (labels[state].empty() && values.size() == labels.size()) labels[state] = values[state];
      if (labels[state].empty() && values.size() == labels.size() + 1)
        labels[state] = detail::text({values[state], "..", values[state + 1]});
    }
    builder_.declare(name, std::move(labels), is_real);
  }

  Index read_declared(Scanner& in) const {
    return builder_.find(in.known_phrase("a node's name", [&](std::string_view name) {
      return builder_.net.variables().find(name) != no_index;
    }));
  }

  void read_potential(std::size_t start) {
    in_.expect("(");
    const Index child = read_declared(in_);
    std::vector<Index> parents;
    if (!in_.peek().is(")")) in_.expect("|");
    for (; !in_.accept(')'); in_.accept(',')) parents.push_back(read_declared(in_));
    in_.expect("{");
    auto own = builder_.open(child, std::move(parents), start);
    const Variable<> variable = builder_.child_of(own);
    bool has_data = false;
    bool has_expressions = false;
    read_attributes([&](const Token& attribute) {
      has_expressions = has_expressions || attribute.is("model_data");
      if (!attribute.is("data")) return false;
      own.at = attribute.offset;
      if (std::exchange(has_data, true))
        in_.fail_at(own.at, {"the data of '", variable.name(), "' is given twice"});
      variable.is_real() ? read_normals(own) : read_table(own);
      return true;
    });
    if (has_data) return;
    if (has_expressions || variable.is_real())
      in_.fail_at(start,
                  {"the potential of '", variable.name(), "' has no data",
                   has_expressions ? ", only expressions; have Hugin generate its table before saving" : ""});
    // Hugin's default.
    builder_.set_table(own, std::vector<T>(own.rows * own.columns, 1 / static_cast<T>(own.columns)));
  }

  /// Calls `read()` on each item between any parentheses, which only have to balance.
  template <typename Read>
  static void read_nested(Scanner& in, const Read& read) {
    std::size_t depth = 0;
    do {
      if (in.accept('(')) {
        ++depth;
      } else if (depth > 0 && in.accept(')')) {
        --depth;
      } else {
        read();
      }
    } while (depth > 0);
  }

  void read_table(const typename Builder::Conditional& own) {
    std::vector<T> values;
    read_nested(in_, [&] { values.push_back(in_.number<T>("a probability or a parenthesis")); });
    builder_.set_table(own, std::move(values));
  }

  void read_normals([[maybe_unused]] const typename Builder::Conditional& own) {
    if constexpr (GaussianModel<Network>) {
      std::map<Index, std::size_t> inputs;  // Each continuous parent's place among the weights.
      for (const Index parent : std::span{own.family}.first(own.family.size() - 1)) {
        if (builder_.net.variables()[parent].is_real()) inputs.emplace(parent, inputs.size());
      }

      std::vector<LinearGaussian> functions;
      expression_.rewind(in_.offset());
      read_nested(expression_, [&] {
        builder_.spend(inputs.size(), own);
        functions.push_back(read_normal(inputs));
      });
      in_.rewind(expression_.offset());
      builder_.define(own, [this, all = std::move(functions)](const AnyFamily& family) mutable {
        builder_.net.set_cpds(family, std::move(all));
      });
    }
  }

  /// `normal ( 2 + 1.5 * X - Y, variance )`
  LinearGaussian read_normal(const std::map<Index, std::size_t>& inputs) {
    Scanner& in = expression_;
    in.expect("normal");
    in.expect("(");
    double intercept = 0;
    std::vector<double> weights(inputs.size());
    for (bool is_first = true; is_first || !in.accept(','); is_first = false) {
      const bool is_negative = in.accept('-');
      if (!is_negative && !in.accept('+') && !is_first) in.unexpected(in.next(), "'+', '-' or ','");
      const bool has_number = builder_.net.variables().find(in.peek().text) == no_index;
      const double factor =
          (is_negative ? -1 : 1) * (has_number ? in.number<double>("a number or a continuous parent") : 1);
      if (has_number && !in.accept('*')) {
        intercept += factor;
        continue;
      }
      const std::size_t at = in.offset();
      const auto input = inputs.find(read_declared(in));
      if (input == inputs.end()) in.fail_at(at, {"this node is not among the continuous parents"});
      weights[input->second] += factor;
    }
    const auto variance = in.number<double>("a variance");
    in.expect(")");
    return {intercept, std::move(weights), variance};
  }

  Scanner in_;
  Scanner expression_;
  Builder builder_{in_};
};

}  // namespace sepset::io
