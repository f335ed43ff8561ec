#pragma once

#include <iostream>
#include <mutex>
#include <sepset/sepset.hpp>

#include "commands.hpp"

// Turns arguments into the library's objects.
namespace cli {

/// The options for reading cases against a model, and the notes on what they let pass.
class CaseReading {
 public:
  explicit CaseReading(const Arguments& arguments) : arguments_(arguments) {}

  sepset::CsvOptions options() {
    return {.ignored_columns = arguments_.ignored_columns,
            .skips_empty_rows = arguments_.command == "learn",
            .id_column = arguments_.id_column,
            .missing = arguments_.missing,
            .unknown_labels = arguments_.takes_unknown_as_missing ? &unknown_ : nullptr};
  }

  /// Names the first few cells, and only counts the rest.
  void note_unknown() {
    for (const sepset::UnknownLabel& cell : std::exchange(unknown_, {})) {
      if (count_++ < 10) std::cerr << "sepset: note: " << cell << '\n';
    }
  }
  void finish() {
    note_unknown();
    if (count_ > 0)
      std::cerr << "sepset: note: cells of " << arguments_.cases_file
                << " left unobserved for an unknown label: " << count_ << '\n';
  }

 private:
  const Arguments& arguments_;
  std::vector<sepset::UnknownLabel> unknown_;
  std::size_t count_ = 0;
};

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
  if (const std::string value = text.substr(split + 1);
      variable.cuts() && variable.find(value) == sepset::unobserved) {
    if (const auto number = sepset::detail::number_in(value)) return variable.is(*number);
    throw sepset::InvalidArgument("variable '" + variable.name() + "' is binned, so -e " + text +
                                  " needs a number, with a decimal point, or one of " + variable.label_list());
  }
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
sepset::ExactEngine<Model> make_engine(const Model& model, const Arguments& arguments) {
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
