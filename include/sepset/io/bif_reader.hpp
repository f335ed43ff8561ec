#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/io/network_builder.hpp"

namespace sepset {

namespace io {

inline constexpr Syntax bif_syntax{
    .blanks = ",|", .punctuation = "{}();", .line_comment = "//", .block_comments = true};
inline constexpr Syntax dsc_syntax{
    .blanks = ",|:=", .punctuation = "{}();", .line_comment = "//", .block_comments = true, .escapes = true};

/// BIF, and Microsoft's DSC, from which it descends. There a row gives its parents' states by number.
template <std::floating_point T>
class BifReader {
  using Builder = NetworkBuilder<TableNetwork<T>>;

 public:
  BifReader(std::string_view text, std::string_view source, bool is_dsc)
      : in_(text, source, is_dsc ? dsc_syntax : bif_syntax), is_dsc_(is_dsc) {}

  TableNetwork<T> read() && {
    Token token = in_.next();
    if (token.is_end()) in_.unexpected(token, "a network");
    for (; !token.is_end(); token = in_.next()) {
      if (token.is("network")) {
        read_header();
      } else if (token.is(is_dsc_ ? "node" : "variable")) {
        read_variable();
      } else if (token.is("probability")) {
        read_probability(token.offset);
      } else if (is_dsc_ && token.is("properties")) {
        in_.expect("{");
        while (!in_.accept('}')) in_.skip_statement();
      } else if (!token.is(";") && !(is_dsc_ && (token.is("belief") || token.is("diagnostic")))) {
        in_.unexpected(
            token, is_dsc_ ? "'network', 'node' or 'probability'" : "'network', 'variable' or 'probability'");
      }
    }
    builder_.require_variables(token.offset);
    return std::move(builder_).finish();
  }

 private:
  /// One probability block. Its rows are those of a table, or the effects of a noisy-MAX.
  struct Block {
    typename Builder::Conditional own;
    std::vector<bool> given = std::vector<bool>(own.rows);
    std::vector<T> values{};
    std::vector<T> default_row{};
    std::vector<std::size_t> effect_rows{};
    bool is_whole = false;  // A `table` has given it all.
  };

  void read_header() {
    if (is_dsc_) {
      if (in_.peek().quoted || !in_.peek().is("{")) in_.next();
      if (!in_.accept('{')) return;
    }
    while (!is_dsc_ && !in_.accept('{')) {
      if (const Token token = in_.next(); token.is_end()) in_.unexpected(token, "'{'");
    }
    while (!in_.accept('}')) skip_property(in_.next(), "'property' or '}'");
  }

  /// In BIF it is free text up to a semicolon. Some files leave that out, so a line end closes it too.
  void skip_property(const Token& first, std::string_view expected) {
    if (is_dsc_ && !first.is_end()) return in_.skip_statement();
    if (!first.is("property")) in_.unexpected(first, expected);
    if (in_.skip_past(";\r\n") != ';') in_.accept(';');
  }

  void read_variable() {
    const Token name = in_.phrase("a variable name");
    in_.expect("{");
    std::vector<std::string> labels;
    while (!in_.accept('}')) {
      const Token token = in_.next();
      if (token.is("type") && labels.empty()) {
        labels = read_states(name);
      } else {
        skip_property(token, labels.empty() ? "'type' or 'property'" : "'property' or '}'");
      }
    }
    builder_.declare(name, std::move(labels));
  }

  std::vector<std::string> read_states(const Token& name) {
    // Elsewhere brackets may be part of a state, such as R's intervals.
    in_.set_punctuation("[]", true);
    if (const Token kind = in_.name("'discrete'"); !kind.is("discrete")) builder_.refuse_node(name, kind.text);
    in_.expect("[");
    const std::size_t count_at = in_.offset();
    const auto count = in_.number<std::size_t>("the number of states");
    in_.expect("]");
    in_.set_punctuation("[]", false);
    in_.expect("{");
    std::vector<std::string> labels;
    const std::size_t start = in_.offset();
    while (!in_.accept('}')) labels.push_back(in_.unquoted(in_.name("a state name or '}'")));
    if (labels.size() > count) {
      // bnlearn does not quote spaces, so only commas part its states.
      const std::size_t words = std::exchange(labels, {}).size();
      for (in_.rewind(start); !in_.accept('}');) labels.push_back(in_.unquoted(in_.phrase("a state name")));
      if (labels.size() != count || count == 1) labels.resize(words);
    }
    in_.accept(';');
    if (labels.size() != count)
      in_.fail_at(count_at,
                  {"variable '", name.text, "' declares ", count, " states but lists ", labels.size()});
    return labels;
  }

  Index read_declared() {
    return builder_.find(in_.known_phrase("a variable name", [&](std::string_view name) {
      return builder_.net.variables().find(name) != no_index;
    }));
  }

  void read_probability(std::size_t start) {
    in_.expect("(");
    const Index child = read_declared();
    std::vector<Index> parents;
    while (!in_.accept(')')) parents.push_back(read_declared());
    in_.expect("{");
    Block block{builder_.open(child, std::move(parents), start)};
    while (!in_.accept('}')) read_entry(block);
    if (block.is_whole) return builder_.set_table(block.own, std::move(block.values), true);
    if (!block.effect_rows.empty()) return finish_noisy_max(block);
    for (std::size_t row = 0; row < block.given.size(); ++row) {
      if (block.given[row]) continue;
      if (block.default_row.empty())
        in_.fail_at(start, {detail::row_name(builder_.net.variables(), block.own.family, row), " is missing"});
      std::ranges::copy(block.default_row, claim_row(block, row, start).begin());
    }
    builder_.set_table(block.own, std::move(block.values));
  }

  void read_entry(Block& block) {
    const Token token = in_.next();
    const bool is_bare =
        is_dsc_ && block.own.family.size() == 1 && !token.quoted && detail::number_in(token.text);
    if (token.is("(")) {
      read_row(block, token.offset);
    } else if (token.is("table") || is_bare) {
      if (is_bare) in_.rewind(token.offset);
      if (!block.values.empty() || !block.effect_rows.empty())
        in_.fail_at(token.offset, {"the table of '", builder_.child_of(block.own).name(), "' is given twice"});
      block.values = read_numbers(block.own.rows * block.own.columns, block, token.offset);
      block.is_whole = true;
    } else if (token.is("default") && block.default_row.empty()) {
      block.default_row = read_numbers(block.own.columns, block, token.offset);
    } else if (is_dsc_ ? token.is("function") : token.is("property") && in_.peek().is("function")) {
      if (!is_dsc_) in_.next();
      read_function(block);
    } else if (is_dsc_) {
      in_.unexpected(token, "a row, one 'default', 'function' or '}'");
    } else {
      skip_property(token, "a row, 'table', one 'default' or '}'");
    }
  }

  void read_function(Block& block) {
    if (in_.peek().is("=")) in_.next();
    const Token function = in_.name("'max'");
    const std::string& name = builder_.child_of(block.own).name();
    if (function.text != "max")
      in_.fail_at(function.offset,
                  {"'", name, "' combines its causes by '", function.text, "', and only 'max' is supported"});
    if (!block.values.empty() || !block.effect_rows.empty())
      in_.fail_at(function.offset, {"the function of '", name, "' must come once, before its rows"});
    in_.accept(';');
    block.effect_rows = builder_.effect_rows(block.own);
    // Parents with one state add effects, but no rows to the table.
    const std::size_t effects = block.effect_rows.back() + 1;
    builder_.spend(saturating_product(effects - std::min(effects, block.own.rows), block.own.columns),
                   block.own);
    block.given.assign(effects, false);
  }

  /// A parent in its first state has no effect, and so no row.
  void finish_noisy_max(Block& block) {
    for (std::size_t axis = 0; axis + 1 < block.effect_rows.size(); ++axis)
      claim_row(block, block.effect_rows[axis], block.own.at)[0] = 1;
    if (std::ranges::count(block.given, false) > 0 || !block.default_row.empty())
      in_.fail_at(block.own.at, {"the noisy-MAX '", builder_.child_of(block.own).name(),
                                 "' needs a row for the leak and for each single cause, and no default"});
    builder_.set_noisy_max(block.own, std::move(block.values), false);
  }

  const std::vector<T>& read_numbers(std::size_t count, const Block& block, std::size_t start) {
    numbers_.clear();
    while (!in_.accept(';')) numbers_.push_back(in_.number<T>("a probability or ';'"));
    builder_.require_count(block.own, numbers_.size(), count, start);
    return numbers_;
  }

  /// The row's place, which must not have been given yet.
  std::span<T> claim_row(Block& block, std::size_t row, std::size_t start) {
    if (block.given[row] || block.is_whole)
      in_.fail_at(start,
                  {block.effect_rows.empty() ? detail::row_name(builder_.net.variables(), block.own.family, row)
                                             : "this row",
                   " is given twice"});
    block.given[row] = true;
    block.values.resize(block.given.size() * block.own.columns);
    return std::span{block.values}.subspan(row * block.own.columns, block.own.columns);
  }

  State read_state(const Variable<>& parent) {
    const std::size_t at = in_.offset();
    if (is_dsc_ && !in_.peek().quoted)
      return in_.at(at, [&] { return parent.state(in_.number<Index>("a state's number for each parent")); });
    const Token label = in_.known_phrase(
        "a state for each parent", [&](std::string_view text) { return parent.find(text) != unobserved; });
    return in_.at(at, [&] { return parent.state(label.text); });
  }

  void read_row(Block& block, std::size_t start) {
    const bool is_table = block.effect_rows.empty();
    std::size_t row = is_table ? 0 : block.effect_rows.back();
    for (std::size_t axis = 0; axis + 1 < block.own.family.size(); ++axis) {
      const Variable<>& parent = builder_.net.variables()[block.own.family[axis]];
      const State state = read_state(parent);
      if (!is_table && state > 0 && row != block.effect_rows.back())
        in_.fail_at(start, {"a row of a noisy-MAX may have only one parent past its first state"});
      row = is_table ? row * parent.cardinality() + state : state > 0 ? block.effect_rows[axis] + state : row;
    }
    in_.expect(")");
    const std::vector<T>& numbers = read_numbers(block.own.columns, block, start);
    const std::span<T> values = claim_row(block, row, start);
    std::copy(numbers.begin(), numbers.end(), values.begin());
    if (is_table) builder_.check_row(block.own, values, row, start);
  }

  Scanner in_;
  bool is_dsc_;
  Builder builder_{in_};
  std::vector<T> numbers_;
};

}  // namespace io

/// A network from BIF text. `source` names it in a `FileError`.
template <std::floating_point T = double>
[[nodiscard]] TableNetwork<T> parse_bif(std::string_view text, std::string_view source = "BIF") {
  return io::BifReader<T>{text, source, false}.read();
}

}  // namespace sepset
