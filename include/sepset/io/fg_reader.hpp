#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sepset/io/fg_position.hpp"
#include "sepset/io/uai_reader.hpp"

namespace sepset::io {

/// libDAI's factor graphs. Variables are called by their labels, and are in the order of those.
template <std::floating_point T>
class FgReader {
 public:
  FgReader(std::string_view text, std::string_view source) : in_(text, source, uai_syntax) {}

  TableGraph<T> read() && {
    std::vector<Table> tables;
    for (const auto count = in_.number<Index>("the number of factors"); tables.size() < count;)
      tables.push_back(read_table(tables.size()));
    in_.expect_end("the end of the file after the last factor");
    TableGraph<T> graph;
    for (auto& [label, variable] : variables_)
      variable.index = graph.add_variable(std::to_string(label), variable.states).index();
    for (Table& table : tables) {
      Scope scope;
      for (const std::size_t label : table.labels) scope.push_back(graph.variables()[variables_[label].index]);
      in_.at(table.offset, [&] { graph.add_factor(scope, std::move(table.values)); });
    }
    return graph;
  }

 private:
  struct Known {
    Index states;
    Index index = 0;
  };
  struct Table {
    std::size_t offset;
    std::vector<std::size_t> labels{};
    std::vector<T> values{};
  };

  Table read_table(std::size_t number) {
    Table table{in_.offset()};
    for (const auto size = in_.number<Index>("the size of a scope"); table.labels.size() < size;)
      table.labels.push_back(in_.number<std::size_t>("a variable's label"));
    std::vector<Index> extents;
    for (const std::size_t label : table.labels) {
      const std::size_t at = in_.offset();
      const Index states = read_cardinality(in_, label);
      const Index known = variables_.try_emplace(label, Known{states}).first->second.states;
      if (known != states)
        in_.fail_at(at, {"variable ", label, " has ", states, " states here, but ", known, " above"});
      if (states > 1) extents.push_back(states);
    }
    const std::size_t size = entry_count(extents);
    budget_.spend(size, table.offset, detail::text({"factor ", number}));
    table.values.resize(size);
    std::vector<bool> is_given(size);
    for (auto count = in_.number<std::size_t>("the number of entries"); count > 0; --count) {
      const std::size_t at = in_.offset();
      const auto index = in_.number<std::size_t>("an entry's index");
      if (index >= size || is_given[index])
        in_.fail_at(at, {"entry ", index, " is given twice, or past the ", size, " of factor ", number});
      is_given[index] = true;
      table.values[fg_position(index, extents)] = read_potential<T>(in_, number);
    }
    return table;
  }

  Scanner in_;
  EntryBudget budget_{in_};
  std::map<std::size_t, Known> variables_;
};

}  // namespace sepset::io
