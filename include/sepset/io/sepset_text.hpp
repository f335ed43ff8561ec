#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/core/matrix.hpp"
#include "sepset/core/number_text.hpp"
#include "sepset/factor/scope.hpp"
#include "sepset/io/scanner.hpp"

// The words of the library's own format, which docs/sepset-format.md specifies.
namespace sepset {

namespace io {

inline constexpr Index sepset_version = 1;

/// Builds a file's text. Every item brings the space before it, and a record ends its own line.
struct SepsetOut {
  std::string text;

  void start(std::string_view kind) { detail::append(text, {"sepset ", sepset_version, "\n", kind, "\n"}); }

  void quote(std::string_view name) {
    text += " \"";
    for (const char letter : name) {
      const auto byte = static_cast<unsigned char>(letter);
      if (byte >= ' ' && letter != '"' && letter != '%') {
        text += letter;
      } else {
        text += {'%', "0123456789ABCDEF"[byte / 16], "0123456789ABCDEF"[byte % 16]};
      }
    }
    text += '"';
  }

  template <typename Number>
  void number(Number value) {
    if constexpr (std::floating_point<Number>) {
      (text += ' ') += detail::shortest_text(value);
    } else {
      (text += ' ') += std::to_string(value);
    }
  }

  template <typename Numbers>
  void list(const Numbers& numbers) {
    text += " [";
    for (const auto value : numbers) number(value);
    text += " ]";
  }

  void names(std::span<const std::string> all) {
    text += " [";
    for (const std::string& name : all) quote(name);
    text += " ]";
  }

  void write_variable(const Variable<>& variable) {
    if (variable.is_real()) {
      text += "real";
      quote(variable.name());
      return detail::append(text, {" ", variable.dimension(), "\n"});
    }
    text += "variable";
    quote(variable.name());
    number(variable.cardinality());
    bool is_numbered = true;
    for (State state = 0; state < variable.cardinality() && is_numbered; ++state)
      is_numbered = variable.label(state) == std::to_string(state);
    names(is_numbered ? std::vector<std::string>{} : variable.labels());
    text += '\n';
  }

  /// The record `name rows columns [ numbers by rows ]`.
  template <typename Matrix>
  void matrix(std::string_view name, const Matrix& values) {
    detail::append(text, {name, " ", values.rows(), " ", values.cols(), " ["});
    for (Eigen::Index i = 0; i < values.size(); ++i) number(values(i / values.cols(), i % values.cols()));
    text += " ]\n";
  }
};

/// The first two lines of a `.sepset` file, and the parts that do not depend on the model's type.
class SepsetText {
 public:
  SepsetText(std::string_view text, std::string_view source) : scanner(text, source, {"", "[]", "#"}) {
    scanner.expect("sepset");
    const std::size_t at = scanner.offset();
    const auto version = scanner.number<Index>("a version");
    if (version != sepset_version)
      scanner.fail_at(
          at, {"this is version ", version, " of the format, and this release reads version ", sepset_version});
    kind = scanner.next();
    if (kind.quoted || kind.is_end()) scanner.unexpected(kind, "a kind of model");
  }

  Scanner scanner;
  Token kind;

  [[nodiscard]] bool is_discrete_graph() const noexcept {
    return kind.is("bayesian_network") || kind.is("markov_random_field") || kind.is("factor_graph") ||
           kind.is("chain_graph");
  }

  std::string quoted() {
    const Token token = scanner.next();
    if (!token.quoted) scanner.unexpected(token, "a quoted name");
    std::string name;
    for (std::size_t i = 0; i < token.text.size(); ++i) {
      unsigned byte = static_cast<unsigned char>(token.text[i]);
      if (byte == '%') {
        const std::string_view digits = token.text.substr(i + 1, 2);
        if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr != digits.data() + 2)
          scanner.fail_at(token.offset + 1 + i, {"expected two hexadecimal digits after %"});
        i += 2;
      }
      name += static_cast<char>(byte);
    }
    return name;
  }

  template <typename Read>
  auto list(const Read& read) {
    std::vector<decltype(read())> items;
    for (scanner.expect("["); !scanner.accept(']');) items.push_back(read());
    return items;
  }
  std::vector<Index> indices() {
    return list([&] { return scanner.number<Index>("an index or ']'"); });
  }

  std::vector<std::string> names() {
    return list([&] { return quoted(); });
  }
  std::vector<double> doubles() {
    return list([&] { return scanner.number<double>("a number or ']'"); });
  }

  /// The rest of a `variable` record.
  template <HasVariables Model>
  void read_variable(Model& model) {
    std::string name = quoted();
    const auto states = scanner.number<Index>("the number of states");
    std::vector<std::string> labels = names();
    if (!labels.empty() && labels.size() != states)
      detail::fail<InvalidModel>(
          {"variable '", name, "' has ", states, " states, but ", labels.size(), " labels"});
    labels.empty() ? model.add_variable(std::move(name), states)
                   : model.add_variable(std::move(name), std::move(labels));
  }

  Scope scope(const Registry& known) {
    const std::vector<Index> variables = indices();
    for (const Index variable : variables) {
      if (variable >= known.size())
        detail::fail<InvalidModel>(
            {"there are ", known.size(), " variables so far, so none at index ", variable});
    }
    return {known, variables};
  }

  /// What `SepsetOut::matrix` wrote. Its size is checked against the numbers before it is allocated.
  template <typename Matrix>
  Matrix matrix(std::string_view name) {
    scanner.expect(name);
    const std::size_t at = scanner.offset();
    const Eigen::Index rows = scanner.number<Index>("the number of rows");
    const Eigen::Index columns = scanner.number<Index>("the number of columns");
    const std::vector<double> values = doubles();
    if (values.size() != static_cast<std::size_t>(rows) * static_cast<std::size_t>(columns))
      scanner.fail_at(at, {"'", name, "' is ", rows, " by ", columns, ", but has ", values.size(), " numbers"});
    const auto fits = [](Eigen::Index size, int fixed) { return fixed == Eigen::Dynamic || size == fixed; };
    if (!fits(rows, Matrix::RowsAtCompileTime) || !fits(columns, Matrix::ColsAtCompileTime))
      scanner.fail_at(at, {"'", name, "' is ", rows, " by ", columns, ", unlike the model's type"});
    Matrix read;
    read.resize(rows, columns);
    for (Eigen::Index i = 0; i < read.size(); ++i)
      read(i / columns, i % columns) = static_cast<typename Matrix::Scalar>(values.data()[i]);
    return read;
  }
};

/// Flags the last variable of a conditional's scope, which no earlier one may have had.
inline void claim_child(const Scope& scope, std::vector<bool>& has_distribution) {
  if (scope.empty()) detail::fail<InvalidModel>({"a conditional needs a variable"});
  const Variable<>& child = scope[scope.size() - 1];
  if (child.index() >= has_distribution.size()) has_distribution.resize(child.index() + std::size_t{1});
  if (has_distribution[child.index()])
    detail::fail<InvalidModel>(
        {"variable '", child.name(), "' has a ", child.is_real() ? "distribution" : "table", " already"});
  has_distribution[child.index()] = true;
}

/// Specialised for each model that is no graph of discrete factors: its `kind`, `write(SepsetOut&, model)`, and
/// `read(SepsetText&)`, which handle the records between the kind and `end`.
template <typename Model>
struct Records;

template <typename Model>
concept HasRecords = requires {
  Records<Model>::kind;
};

}  // namespace io

/// The text of a `.sepset` file, for a model that is no graph of discrete factors.
template <io::HasRecords Model>
[[nodiscard]] std::string to_sepset(const Model& model) {
  io::SepsetOut out;
  out.start(io::Records<Model>::kind);
  io::Records<Model>::write(out, model);
  return std::move(out.text += "end\n");
}

/// Throws `FileError`, also for a file of another kind.
template <io::HasRecords Model>
[[nodiscard]] Model parse_sepset(std::string_view text, std::string_view source = "sepset") {
  io::SepsetText in{text, source};
  if (!in.kind.is(io::Records<Model>::kind))
    in.scanner.fail_at(in.kind.offset,
                       {"this file holds a ", in.kind.text, ", not a ", io::Records<Model>::kind});
  Model model = in.scanner.at(in.kind.offset, [&] { return io::Records<Model>::read(in); });
  in.scanner.expect("end");
  in.scanner.expect_end("nothing after 'end'");
  return model;
}

}  // namespace sepset
