#pragma once

#include <cmath>
#include <sepset/factor/scope.hpp>

#include "report.hpp"

// The parts of a report of `sepset infer`.
namespace cli {

template <typename Result>
sepset::Scope targets_of(const Result& result, const sepset::Registry& variables) {
  sepset::Scope targets;
  for (const sepset::Variable<>& variable : variables) {
    if (result.is_target(variable)) targets.push_back(variable);
  }
  return targets;
}

/// Makes `all` {variable: value}, by `set(value, variable)`. If it is that already, from an earlier case, its
/// keys and storage are kept.
template <typename Variables, typename Set>
void fill_by_variable(Json& all, const Variables& variables, const Set& set) {
  if (all.is_null()) {
    all = Json::object();
    for (const sepset::Variable<>& variable : variables) append(all, variable.name(), nullptr);
  }
  auto item = all.get_ref<Json::object_t&>().begin();
  for (const sepset::Variable<>& variable : variables) set((item++)->second, variable);
}

/// {variable: {state: number}}. `numbers_of(variable)` gives a range.
template <typename NumbersOf>
void fill_marginals(Json& all, const sepset::Scope& targets, const NumbersOf& numbers_of) {
  fill_by_variable(all, targets, [&](Json& states, const sepset::Variable<>& variable) {
    if (states.is_null()) {
      states = Json::object();
      for (const std::string& label : variable.labels()) append(states, label, 0.0);
    }
    auto item = states.get_ref<Json::object_t&>().begin();
    for (const double number : numbers_of(variable)) (item++)->second.template get_ref<double&>() = number;
  });
}

/// {variable: state}.
template <typename Variables, typename StateOf>
void fill_assignment(Json& all, const Variables& variables, const StateOf& state_of) {
  fill_by_variable(all, variables, [&](Json& label, const sepset::Variable<>& variable) {
    if (label.is_null()) label = "";
    label.get_ref<std::string&>() = variable.label(state_of(variable));
  });
}

/// The same, of an answer whose `[variable]` is its state.
template <typename Variables, typename Answer>
Json assignment_of(const Answer& answer, const Variables& variables) {
  Json all;
  fill_assignment(all, variables, [&](const sepset::Variable<>& variable) { return answer[variable]; });
  return all;
}

/// The start of an exact engine's report. A log of -inf means impossible evidence.
inline Json exact_answer(const char* key, double log) {
  return {{"status", std::isinf(log) ? "impossible" : "ok"}, {"exact", true}, {key, log}};
}

}  // namespace cli
