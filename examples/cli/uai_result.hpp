#pragma once

#include "inputs.hpp"
#include "report.hpp"

namespace cli {

/// Writes a report of `sepset infer` for `--result`. An approximate engine's PR is its estimate or bound.
inline void write_uai_result(const Json& report, const sepset::Registry& variables, const Arguments& arguments,
                             std::size_t earlier_cases) {
  using sepset::Task;
  if (earlier_cases > 0)
    throw sepset::InvalidArgument("--result holds one case, and the evidence has several; it holds the first");
  const std::string& task = arguments.task;
  sepset::UaiResult result{task == "pr"    ? Task::partition
                           : task == "mar" ? Task::marginals
                           : task == "mpe" ? Task::mpe
                                           : Task::marginal_map,
                           -HUGE_VAL};
  if (report["status"] != "ok" && task != "pr")
    throw sepset::ImpossibleEvidence("the evidence is impossible, which a UAI result cannot say");
  for (const char* const key : {"log_partition_upper_bound", "log_partition_lower_bound",
                                "log_partition_estimate", "log_partition", "log_evidence"}) {
    if (report.contains(key)) result.log_partition = report[key].get<double>();
  }
  for (const Json& marginal : report.value("marginals", Json::object())) {
    result.marginals.emplace_back();
    for (const Json& probability : marginal) result.marginals.back().push_back(probability.get<double>());
  }
  const Json assignment = report.value("assignment", Json::object());
  for (const auto& item : assignment.items()) {
    result.variables.push_back(variables.find(item.key()));
    result.states.push_back(variables.at(item.key()).state(item.value().get<std::string>()));
  }
  sepset::io::replace_file(arguments.result_file, [&](std::ostream& out) { out << to_uai_result(result); });
}

}  // namespace cli
