#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "sepset/core/number_text.hpp"
#include "sepset/factor/table.hpp"
#include "sepset/io/file.hpp"
#include "sepset/model/concepts.hpp"

// What the writers of other tools' formats share.
namespace sepset {

/// What a format could not hold, a sentence each. A writer that is given none fails instead.
using Losses = std::vector<std::string>;

namespace io {

inline void lose(Losses* losses, std::initializer_list<detail::Piece> pieces) {
  if (losses == nullptr) detail::fail<FileError>({detail::text(pieces), "; pass a Losses to accept that"});
  losses->push_back(detail::text(pieces));
}

/// A model's factors as tables of potentials, and its names.
template <std::floating_point T>
struct Tables {
  std::shared_ptr<const Registry> variables;
  bool is_directed = false;
  IndexLists scopes{};
  std::vector<std::vector<T>> values{};  ///< The last variable is fastest. In a network, empty for a real one.

  /// Appends a table's numbers, with `between` after each row but the last.
  void append_rows(std::string& text, Index factor, std::string_view between) const {
    const std::size_t columns = scopes[factor].empty() ? 1 : variables->cardinalities()[scopes[factor].back()];
    for (std::size_t i = 0; i < values[factor].size(); ++i) {
      text += i == 0 ? "" : i % columns == 0 ? between : " ";
      text += detail::shortest_text(values[factor][i]);
    }
  }
  [[nodiscard]] std::span<const Index> parents(Index child) const noexcept {
    return scopes[child].first(scopes[child].size() - 1);
  }
};

/// Throws `FileError` for an entry that is no potential, or would cease to be the same as one. Sharing changes
/// no answer, so its loss is listed but is no reason to fail.
template <FactorGraphModel Model>
[[nodiscard]] Tables<typename Model::Scalar> tables_of(const Model& model, Losses* losses) {
  using T = typename Model::Scalar;
  Tables<T> tables{model.shared_variables(), Model::is_directed};
  std::unordered_set<Index> functions;
  model.for_each_factor([&](std::span<const Index> scope, const auto& function, Index id) {
    functions.insert(id);
    tables.scopes.append(scope);
    std::vector<Index> extents;
    for (const Index variable : scope) extents.push_back(tables.variables->cardinalities()[variable]);
    const Table<T> table = to_table<T>(function, std::move(extents));
    std::vector<T>& values = tables.values.emplace_back();
    for (const T entry : table.values()) {
      values.push_back(convert_entry(entry, table.entries(), Entries::potentials));
      if (!SumProduct::is_valid(values.back()) ||
          (table.entries() == Entries::energies && std::isfinite(entry) && !std::isnormal(values.back())))
        detail::fail<FileError>({"the factor over (", tables.variables->name_list(scope), ") holds ",
                                 table.entries() == Entries::energies ? "the energy " : "",
                                 detail::describe(entry),
                                 ", which this format cannot hold as a potential; .sepset can, in a table"});
    }
  });
  if (losses != nullptr && functions.size() < tables.scopes.size())
    losses->emplace_back("factors that share a function are written as separate tables");
  return tables;
}

/// Throws `FileError` for a name or label that no reader here would take back.
inline void require_utf8_names(const Registry& variables) {
  for (const Variable<>& variable : variables) {
    bool is_text = is_utf8(variable.name());
    for (State state = 0; is_text && state < variable.cardinality(); ++state)
      is_text = is_utf8(variable.label(state));
    if (!is_text)
      detail::fail<FileError>({"the name or a label of variable ", variable.index(), " is not UTF-8"});
  }
}

/// Without an end mark, a file of no variables could not be told from one that is cut short.
inline void require_some_variable(const Registry& variables, std::string_view format) {
  if (variables.size() == 0)
    detail::fail<FileError>({format, " cannot hold a network without variables; .sepset can"});
}

/// Distinct identifiers for distinct names: a letter, and then letters, digits and underscores. A name that is
/// one stays.
inline std::vector<std::string> identifiers_for(const std::vector<std::string>& names,
                                                std::span<const std::string_view> keywords = {}) {
  const auto is_letter = [](char c) { return detail::lower_case(c) >= 'a' && detail::lower_case(c) <= 'z'; };
  std::vector<std::string> identifiers = names;
  std::unordered_set<std::string> taken;
  for (const std::string_view keyword : keywords) taken.emplace(keyword);
  std::vector<std::size_t> changed;
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string& own = identifiers[i];
    std::ranges::replace_if(
        own, [&](char c) { return !is_letter(c) && (c < '0' || c > '9'); }, '_');
    if (!is_letter(own[0])) own.insert(own.begin(), 'x');
    if (own != names[i] || !taken.insert(own).second) changed.push_back(i);
  }
  for (const std::size_t i : changed) {
    while (!taken.insert(identifiers[i]).second) detail::append(identifiers[i], {"_", i});
  }
  return identifiers;
}

/// Also lists each name that changes.
inline std::vector<std::string> variable_identifiers(const Registry& variables, std::string_view format,
                                                     Losses* losses,
                                                     std::span<const std::string_view> keywords = {}) {
  std::vector<std::string> names;
  for (const Variable<>& variable : variables) names.push_back(variable.name());
  std::vector<std::string> identifiers = identifiers_for(names, keywords);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (identifiers[i] != names[i])
      lose(losses, {format, " needs identifiers, so variable '", names[i], "' becomes '", identifiers[i], "'"});
  }
  return identifiers;
}

}  // namespace io
}  // namespace sepset
