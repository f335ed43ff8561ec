#pragma once

#include <algorithm>
#include <cmath>

#include "cases.hpp"

namespace cli {

/// `sepset infer` with an exact engine.
template <typename Model>
class Inference {
 public:
  Inference(const Model& model, const Arguments& arguments)
      : arguments_(arguments),
        cases_(parse_evidence(model, arguments), arguments),
        engine_(make_engine(model, arguments)),
        targets_(parse_targets(model, arguments)) {}

  void run() {
    cases_.read(
        engine_, [&](const sepset::Evidence& typical) { return block_size(typical); },
        [&](const sepset::Dataset& block) { answer(block); });
  }

 private:
  static constexpr const char* total_key = Model::is_directed ? "log_evidence" : "log_partition";

  /// About a second's work, judged by one case: enough rows to fill lanes and threads, few enough to stream.
  [[nodiscard]] std::size_t block_size(const sepset::Evidence& typical) const {
    if (is_by_row()) return 1;
    const sepset::Task task = arguments_.task == "mar"  ? sepset::Task::marginals
                              : arguments_.task == "pr" ? sepset::Task::partition
                                                        : sepset::Task::mpe;
    const double work = engine_.cost(typical, {}, task).operations +
                        1000 * static_cast<double>(engine_.variables().state_count());
    return static_cast<std::size_t>(std::clamp(2e9 / (work + 1), 1.0, 4096.0));
  }

  [[nodiscard]] bool is_by_row() const { return arguments_.task == "mmap" || arguments_.best; }

  static Json impossible() { return exact_answer("log_value", -HUGE_VAL); }

  [[nodiscard]] Json marginal_map(const sepset::Evidence& evidence) {
    const auto map = engine_.marginal_map(targets_, evidence, workspace_);
    if (map.is_impossible()) return impossible();
    Json report = exact_answer("log_value", map.log_value());
    report["assignment"] = assignment_of(map, targets_);
    return report;
  }

  void answer_row(const sepset::Evidence& evidence, bool is_contradicted) {
    if (is_contradicted) return cases_.print_answer(impossible());
    if (!arguments_.best) return cases_.print_answer(marginal_map(evidence));
    Json ranked = Json::array();
    for (const auto& best : engine_.k_best(*arguments_.best, evidence))
      ranked.push_back(
          {{"log_value", best.log_value()}, {"assignment", assignment_of(best, engine_.variables())}});
    cases_.print_answer(ranked.empty() ? impossible()
                                       : Json{{"status", "ok"}, {"exact", true}, {"best", std::move(ranked)}});
  }

  void answer(const sepset::Dataset& block) {
    if (is_by_row()) {
      for (std::size_t row = 0; row < block.size(); ++row) answer_row(block[row], cases_.is_contradicted(row));
      return;
    }
    if (arguments_.task == "pr") {
      report_each(block, total_key, engine_.log_partition(block), [](std::size_t /*row*/) {});
    } else if (arguments_.task == "mpe") {
      const auto best = engine_.mpe(block);
      report_each(block, "log_value", best.log_values, [&](std::size_t row) {
        fill_assignment(report_["assignment"], engine_.variables(), [&](const sepset::Variable<>& variable) {
          return best.cases.column(variable.index())[row];
        });
      });
    } else {
      const auto batch = engine_.infer(block);
      const sepset::Scope targets = targets_of(batch, engine_.variables());
      report_each(block, total_key, batch.log_partition(), [&](std::size_t row) {
        fill_marginals(report_["marginals"], targets, [&](const sepset::Variable<>& variable) {
          return batch.marginal(variable).row(static_cast<Eigen::Index>(row));
        });
      });
    }
  }

  /// `add_details(row)` fills in the rest of a possible case's report.
  template <typename Logs, typename AddDetails>
  void report_each(const sepset::Dataset& block, const char* log_key, const Logs& logs,
                   const AddDetails& add_details) {
    if (report_.is_null()) report_ = exact_answer(log_key, 0);
    for (std::size_t row = 0; row < block.size(); ++row) {
      const double log = cases_.is_contradicted(row) ? -HUGE_VAL : logs.data()[row];
      if (std::isinf(log)) {
        cases_.print_answer(exact_answer(log_key, log));
        continue;
      }
      report_[log_key] = log;
      add_details(row);
      cases_.print_answer(report_);
    }
  }

  const Arguments& arguments_;
  Cases cases_;
  sepset::ExactEngine<Model> engine_;
  sepset::Scope targets_;
  typename sepset::ExactEngine<Model>::Workspace workspace_;
  Json report_;  // Every possible case has the same keys, so one report serves all.
};

}  // namespace cli
