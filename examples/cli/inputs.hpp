#pragma once

#include <iostream>
#include <mutex>
#include <sepset/sepset.hpp>

#include "commands.hpp"

// Turns arguments into the library's objects.
namespace cli {

template <typename Model>
using Engine = sepset::exact::Engine<Model, sepset::SumProduct>;

template <typename Command>
void with_model(ModelFile& file, const Command& command) {
  std::string note;
  const auto model = sepset::parse_model(file.take_text(), file.format, file.path, &note);
  if (!note.empty()) std::cerr << "sepset: note: " << note << '\n';
  std::visit(command, model);
}

/// Names and states may hold '=' themselves, so the split is where a variable's name ends.
inline sepset::Observation parse_observation(const std::string& text, const sepset::Registry& variables) {
  std::size_t split = text.find('=');
  for (std::size_t at = split; at != std::string::npos; at = text.find('=', at + 1)) {
    const sepset::Index variable = variables.find(text.substr(0, at));
    if (variable == sepset::no_index) continue;
    split = at;
    if (variables[variable].find(text.substr(at + 1)) != sepset::unobserved) break;
  }
  const sepset::Variable<>& variable = variables.at(text.substr(0, split));
  if (!variable.is_real()) return variable.is(text.substr(split + 1));
  sepset::Observation observation{variable, 0, {}};
  for (std::size_t end = 0; split < text.size(); split = end) {
    end = std::min(text.find(',', split + 1), text.size());
    const auto number = sepset::detail::number_in(std::string_view{text}.substr(split + 1, end - split - 1));
    if (!number || observation.numbers.size() == variable.dimension())
      throw sepset::InvalidArgument("variable '" + variable.name() + "' is real, so -e " + text +
                                    " needs a number, with a decimal point, for each coordinate");
    observation.numbers.push_back(*number);
  }
  return observation;
}

template <typename Model>
sepset::Evidence parse_evidence(const Model& model, const Arguments& arguments) {
  std::vector<sepset::Observation> observations;
  observations.reserve(arguments.observations.size());
  for (const std::string& text : arguments.observations)
    observations.push_back(parse_observation(text, model.variables()));
  sepset::Evidence evidence{model};
  evidence.assign(observations);
  return evidence;
}

template <typename Model>
sepset::Scope parse_targets(const Model& model, const Arguments& arguments) {
  if (!arguments.query_file.empty()) return sepset::read_uai_query(arguments.query_file, model);
  sepset::Scope targets;
  for (const std::string& name : arguments.targets) targets.push_back(model.variables().at(name));
  return targets;
}

template <typename Model>
Engine<Model> make_engine(const Model& model, const Arguments& arguments) {
  sepset::ExactOptions options{.targets = parse_targets(model, arguments), .threads = arguments.threads};
  if (arguments.memory) options.memory_limit = static_cast<std::size_t>(*arguments.memory);

  options.operation_limit = arguments.operations.value_or(options.operation_limit);
  options.before_passes = [](const sepset::Cost& cost) {
    static std::once_flag is_stated;
    std::call_once(is_stated, [&] {
      std::cerr << "sepset: note: conditioning to stay within the memory limit:  " << cost << '\n';
    });
  };
  const sepset::SearchedOrder ordering{.seed = arguments.seed};
  if (arguments.engine == "ve") return sepset::VariableElimination{model, options, ordering};
  return sepset::JunctionTree{model, options, ordering};
}

}  // namespace cli
