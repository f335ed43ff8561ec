#pragma once

#include <algorithm>
#include <concepts>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sepset/factor/scope.hpp"
#include "sepset/graph/traversal.hpp"
#include "sepset/io/table_writer.hpp"

namespace sepset {

namespace io {

/// Makes identifiers out of any text, each different from the others that it has made.
class Identifiers {
 public:
  /// snake_case, or with `capitalised` CamelCase. Neither can be an upper-case macro such as HIGH or TRUE.
  std::string make(std::string_view text, bool capitalised) {
    const std::string stem = words_of(spelled_out(text), capitalised);
    std::string name = stem;
    while (!taken_.insert(name).second)
      name = detail::text({stem, stem.ends_with('_') ? "" : "_", 2 + copies_[stem]++});
    return name;
  }

 private:
  /// So that "<7.5" and ">=7.5" keep their meanings.
  static std::string spelled_out(std::string_view text) {
    std::string words;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const std::string_view rest = text.substr(i);
      const bool or_equal = rest.starts_with("<=") || rest.starts_with(">=");
      const bool is_sign = i == 0 || i + 1 == text.size() ||
                           std::string_view{"<>=([ _"}.find(text[i - 1]) != std::string_view::npos;
      words += rest[0] == '<'              ? (or_equal ? " le " : " lt ")
               : rest[0] == '>'            ? (or_equal ? " ge " : " gt ")
               : rest[0] == '+'            ? " plus "
               : rest[0] == '-' && is_sign ? " minus "
                                           : rest.substr(0, 1);
    }
    return words;
  }

  static std::string words_of(std::string_view text, bool capitalised) {
    constexpr std::string_view reserved =
        " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char16_t char32_t "
        "char8_t class co_await co_return"
        " co_yield compl concept const const_cast consteval constexpr constinit continue decltype default "
        "delete do double dynamic_cast else enum"
        " errno explicit export extern false float for friend goto i386 if inline int linux long mutable "
        "namespace new noexcept not not_eq nullptr"
        " operator or or_eq private protected public register reinterpret_cast requires return short signed "
        "sizeof static static_assert"
        " static_cast stderr stdin stdout struct switch template this thread_local throw true try typedef "
        "typeid typename typeof union unix"
        " unsigned using virtual void volatile wchar_t while xor xor_eq Domain ";
    std::string name;
    bool starts_word = true;
    char previous = ' ';
    for (const char c : text) {
      const bool upper = c >= 'A' && c <= 'Z';
      const bool lower = c >= 'a' && c <= 'z';
      const bool kept = upper || lower || (c >= '0' && c <= '9');
      starts_word = starts_word || !kept || (upper && previous >= 'a' && previous <= 'z');
      previous = c;
      if (!kept) continue;
      if (starts_word && !capitalised && !name.empty()) name += '_';
      const bool raised = std::exchange(starts_word, false) && capitalised;
      name += static_cast<char>(raised && lower ? c - 'a' + 'A' : !raised && upper ? c - 'A' + 'a' : c);
    }
    if (name.empty() || name[0] <= '9') name.insert(0, capitalised ? "Node" : "s");
    return reserved.find(" " + name + " ") == std::string_view::npos ? name : name + "_";
  }

  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::size_t>
      copies_;  // Of each stem, so that a search goes on from the last.
};

/// A `std::string_view` of exactly these bytes.
inline std::string cpp_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte < 127 && c != '"' && c != '\\' && c != '?') {
      literal += c;
    } else {
      detail::append(literal, {"\\", byte / 64, byte / 8 % 8, byte % 8});
    }
  }
  return text.find('\0') == std::string_view::npos
             ? literal + '"'
             : detail::text({"std::string_view{", literal, "\", ", text.size(), "}"});
}

}  // namespace io

/// A C++ header that declares the model as a static one, called `model`, in namespace `<name>_model`. Each
/// variable is a tag with an enum of its states; the original names and labels are kept for run time.
template <FactorGraphModel Model>
requires std::floating_point<typename Model::Scalar>
[[nodiscard]] std::string to_cpp(const Model& model, std::string_view name) {
  using T = typename Model::Scalar;
  const Registry& registry = *model.shared_variables();
  if (registry.size() == 0) detail::fail<FileError>({"a static model needs a variable"});
  const std::string space = io::Identifiers{}.make(std::string{name} + " model", false);
  io::Identifiers types;
  std::vector<std::string> tags;
  for (const Variable<>& variable : registry) tags.push_back(types.make(variable.name(), true));

  std::string enums;
  std::string labels;
  std::string structs;
  for (const Variable<>& variable : registry) {
    const std::string domain = types.make(tags[variable.index()] + " state", true);
    io::Identifiers enumerators;
    detail::append(enums, {"enum class ", domain, " { "});
    detail::append(labels, {"template <> inline constexpr std::array<std::string_view, ",
                            variable.cardinality(), "> sepset::enum_labels<", space, "::", domain, ">{"});
    for (State state = 0; state < variable.cardinality(); ++state) {
      detail::append(enums, {state == 0 ? "" : ", ", enumerators.make(variable.label(state), false)});
      detail::append(labels, {state == 0 ? "" : ", ", io::cpp_string(variable.label(state))});
    }
    enums += " };\n";
    labels += "};\n";
    detail::append(
        structs, {"struct ", tags[variable.index()], " : sepset::Tag<", domain,
                  "> { static constexpr std::string_view name = ", io::cpp_string(variable.name()), "; };\n"});
  }

  std::string tables;
  VertexFlags named(registry.size());
  const auto append_table = [&](std::span<const Index> scope, std::span<const T> values) {
    detail::append(tables,
                   {tables.empty() ? "" : ",", "\n    sepset::", Model::is_directed ? "cpt<" : "potential<",
                    std::same_as<T, float>    ? "float"
                    : std::same_as<T, double> ? "double"
                                              : "long double"});
    for (std::size_t i = 0; i < scope.size(); ++i) {
      const Index variable =
          scope[Model::is_directed ? (i + scope.size() - 1) % scope.size() : i];  // The child comes first.
      named[variable] = 1;
      tables += ", " + tags[variable];
    }
    const std::size_t columns = scope.empty() ? 1 : registry.cardinalities()[scope.back()];
    for (std::size_t i = 0; i < values.size(); ++i) {
      tables += i == 0 ? ">({\n        " : i % columns == 0 ? ",\n        " : ", ";
      const std::size_t start = tables.size();
      tables += detail::shortest_text(values[i]);
      if (tables.find_first_of(".e", start) == std::string::npos) tables += ".0";
      tables += std::same_as<T, float> ? "F" : std::same_as<T, double> ? "" : "L";
    }
    tables += "})";
  };
  model.for_each_factor([&](std::span<const Index> scope, const auto& function, Index /*function_id*/) {
    const Table<T> table = to_table<T>(function, Scope{registry, scope}.extents());
    const Table<T> potentials = table.as(Entries::potentials);
    for (std::size_t i = 0; i < table.size(); ++i) {
      const bool lost = table.entries() == Entries::energies && std::isfinite(table.values()[i]) &&
                        !std::isnormal(potentials.values()[i]);
      if (lost || !SumProduct::is_valid(potentials.values()[i])) {
        detail::fail<FileError>(
            {"a static model cannot hold the entry at (", registry.entry_name(scope, i), ") as a potential"});
      }
    }
    append_table(scope, potentials.values());
  });
  for (Index variable = 0; variable < registry.size(); ++variable) {
    if (named[variable] == 0)
      append_table({&variable, 1}, std::vector<T>(registry.cardinalities()[variable], 1));
  }
  return detail::text(
      {"// Written by sepset convert.\n#pragma once\n\n#include <sepset/infer/static_engine.hpp>\n\nnamespace ",
       space, " {\n", enums, "}\n\n", labels, "\nnamespace ", space, " {\n", structs,
       "\ninline constexpr sepset::", Model::is_directed ? "StaticBayesianNetwork" : "StaticFactorGraph",
       " model{", tables, "};\n}\n"});
}

}  // namespace sepset
