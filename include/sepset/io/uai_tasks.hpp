#pragma once

#include <cmath>
#include <filesystem>
#include <numbers>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/infer/query.hpp"
#include "sepset/io/table_writer.hpp"
#include "sepset/io/uai_reader.hpp"

// The queries and results of the UAI competitions. Variables and states go by position. Errors are
// `FileError`s.
namespace sepset {

/// The variables of a marginal MAP: their number, and then each.
template <HasVariables Model>
[[nodiscard]] Scope parse_uai_query(std::string_view text, const Model& model,
                                    std::string_view source = "UAI query") {
  const std::shared_ptr<const Registry> variables = model.shared_variables();
  io::Scanner in{text, source, io::uai_syntax};
  Scope scope;
  for (const auto count = in.number<Index>("the number of variables"); scope.size() < count;)
    scope.push_back((*variables)[io::read_variable_index(in, variables->size())]);
  in.at(0, [&] { scope.require_distinct(); });
  in.expect_end("the end of the file");
  return scope;
}

/// The same from a file.
template <HasVariables Model>
[[nodiscard]] Scope read_uai_query(const std::filesystem::path& path, const Model& model) {
  return parse_uai_query(io::read_file(path), model, path.string());
}

/// The text that `parse_uai_query` reads.
[[nodiscard]] inline std::string to_uai_query(const Scope& scope) {
  std::string text = std::to_string(scope.size());
  for (const Variable<>& variable : scope) detail::append(text, {" ", variable.index()});
  return text += '\n';
}

/// The answer to one task, with only that task's members filled.
struct UaiResult {
  Task task = Task::partition;  ///< Any but the gradient.
  /// Natural, although the file has base 10.
  double log_partition = 0;
  std::vector<std::vector<double>> marginals{};  ///< Each variable's probabilities.
  /// For the MPE, of all variables; for marginal MAP, of `variables`.
  std::vector<State> states{};
  std::vector<Index> variables{};  ///< Those of a marginal MAP.
};

/// The text that `parse_uai_result` reads.
[[nodiscard]] inline std::string to_uai_result(const UaiResult& result) {
  if (result.task == Task::gradient ||
      (result.task == Task::marginal_map && result.variables.size() != result.states.size()))
    detail::fail<FileError>({"a UAI result is a PR, MAR, MPE, or MMAP with a state for each variable"});
  std::string text = result.task == Task::partition   ? "PR\n"
                     : result.task == Task::marginals ? "MAR\n"
                     : result.task == Task::mpe       ? "MPE\n"
                                                      : "MMAP\n";
  if (result.task == Task::partition) {
    text += detail::shortest_text(result.log_partition / std::numbers::ln10);
  } else if (result.task == Task::marginals) {
    detail::append(text, {result.marginals.size()});
    for (const std::vector<double>& marginal : result.marginals) {
      detail::append(text, {" ", marginal.size()});
      for (const double probability : marginal) (text += ' ') += detail::shortest_text(probability);
    }
  } else {
    detail::append(text, {result.states.size()});
    for (std::size_t i = 0; i < result.states.size(); ++i) {
      if (result.task == Task::marginal_map) detail::append(text, {" ", result.variables[i]});
      detail::append(text, {" ", result.states[i]});
    }
  }
  return text += '\n';
}

namespace io {

inline UaiResult read_uai_solution(Scanner& in, Task task) {
  UaiResult result{task};
  if (task == Task::partition)
    result.log_partition = std::numbers::ln10 * in.number<double>("the logarithm of Z");
  for (Index count = task == Task::partition ? 0 : in.number<Index>("the number of variables"); count > 0;
       --count) {
    if (task == Task::marginal_map) result.variables.push_back(in.number<Index>("a variable's index"));
    const auto number = in.number<Index>(task == Task::marginals ? "a variable's number of states" : "a state");
    task == Task::marginals ? static_cast<void>(result.marginals.emplace_back())
                            : result.states.push_back(number);
    while (task == Task::marginals && result.marginals.back().size() < number)
      result.marginals.back().push_back(in.number<double>("a probability"));
  }
  if (const Token rest = in.peek(); !rest.is_end() && !rest.is("-BEGIN-"))
    in.unexpected(rest, "the end of the solution");
  return result;
}

}  // namespace io

/// Of several solutions between `-BEGIN-` lines, the last. Each may start with the count of one sample, as in
/// 2010.
[[nodiscard]] inline UaiResult parse_uai_result(std::string_view text, std::string_view source = "UAI result") {
  io::Scanner in{text, source, io::uai_syntax};
  const io::Token name = in.next();
  if (!name.is("PR") && !name.is("MAR") && !name.is("MPE") && !name.is("MAP") && !name.is("MMAP"))
    in.unexpected(name, "PR, MAR, MPE, MAP or MMAP");
  const Task task = name.is("PR")     ? Task::partition
                    : name.is("MAR")  ? Task::marginals
                    : name.is("MMAP") ? Task::marginal_map
                                      : Task::mpe;
  if (const std::size_t last = text.rfind("-BEGIN-"); last != std::string_view::npos) in.rewind(last + 7);
  const io::Token first = in.peek();
  try {
    return io::read_uai_solution(in, task);
  } catch (const FileError&) {
    if (!first.is("1")) throw;
    in.rewind(first.offset + 1);
    return io::read_uai_solution(in, task);
  }
}

/// The same from a file.
template <std::same_as<UaiResult> Result = UaiResult>
[[nodiscard]] Result read_uai_result(const std::filesystem::path& path) {
  return parse_uai_result(io::read_file(path), path.string());
}

}  // namespace sepset
