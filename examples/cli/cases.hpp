#pragma once

#include <deque>
#include <string>
#include <vector>

#include "answers.hpp"
#include "inputs.hpp"
#include "progress.hpp"
#include "report.hpp"
#include "uai_result.hpp"

namespace cli {

/// The cases of `sepset infer`: reads them a block at a time, and prints an answer for each.
class Cases {
 public:
  Cases(sepset::Evidence given, const Arguments& arguments) : arguments_(arguments), given_(std::move(given)) {}

  /// Calls `answer(block)` on each. `block_size(evidence)` says how many rows like that one to take at once.
  template <typename Model, typename BlockSize, typename Answer>
  void read(const Model& model, const BlockSize& block_size, const Answer& answer) {
    if (arguments_.cases_file.empty()) {
      sepset::Dataset all = arguments_.evidence_file.empty()
                                ? sepset::Dataset{model, 1}
                                : sepset::read_uai_evidence(arguments_.evidence_file, model);
      return answer(with_given(all));
    }
    sepset::io::FileStream file{arguments_.cases_file};
    CaseReading reading{arguments_};
    sepset::CsvReader reader{file, model, arguments_.cases_file, reading.options()};
    Progress progress{isatty(STDOUT_FILENO) == 0};  // Answers on the terminal are their own progress.
    sepset::Dataset block = reader.read(1);
    for (std::size_t rows = 0; block.size() > 0 && std::cout; block = reader.read(rows)) {
      reading.note_unknown();
      ids_.assign(block.ids().begin(), block.ids().end());
      with_given(block);
      if (rows == 0) rows = block_size(block[0]);
      answer(block);
      progress.show(answered_);
    }
    reading.finish();
    if (answered_ == 0) std::cerr << "sepset: note: " << arguments_.cases_file << " holds no cases\n";
    if (answered_ > reader.trailing_empty_rows() && reader.trailing_empty_rows() > 0)
      std::cerr << "sepset: note: the last " << reader.trailing_empty_rows() << " rows of "
                << arguments_.cases_file << " are empty, and were taken as cases with nothing observed\n";
  }

  /// Whether a row of the latest block disagreed with an -e observation.
  [[nodiscard]] bool is_contradicted(std::size_t row) const { return contradicted_[row]; }

  void print_answer(const Json& report) {
    if (!arguments_.json && (contradicted_.size() > 1 || !arguments_.cases_file.empty()))
      std::cout << (answered_ > 0 ? "\n" : "") << "case "
                << (ids_.empty() ? std::to_string(answered_ + 1) : ids_.front()) << '\n';
    if (!arguments_.result_file.empty()) write_uai_result(report, given_.variables(), arguments_, answered_);
    if (arguments_.json && !ids_.empty()) {
      Json named{{"id", ids_.front()}};
      named.update(report);
      printer_.print(named);
    } else {
      printer_.print(report);
    }
    if (!ids_.empty()) ids_.pop_front();
    ++answered_;
  }

 private:
  const sepset::Dataset& with_given(sepset::Dataset& cases) {
    contradicted_.assign(cases.size(), false);
    for (const sepset::Variable<>& variable : cases.variables()) {
      const sepset::State state = given_.states()[variable.index()];
      const std::span<const double> value = given_.numbers(variable.index());
      for (std::size_t row = 0; !value.empty() && row < cases.size(); ++row) {
        const auto agrees = [](double own, double given) { return std::isnan(own) || own == given; };
        if (!std::ranges::equal(cases.column(variable.index()).numbers(row), value, agrees))
          contradicted_[row] = true;
        cases.edit_column(variable.index()).set_numbers(row, value);
      }
      for (std::size_t row = 0; state != sepset::unobserved && value.empty() && row < cases.size(); ++row) {
        if (cases.at(row, variable) != sepset::unobserved && cases.at(row, variable) != state)
          contradicted_[row] = true;
        cases.set(row, variable, state);
      }
    }
    return cases;
  }

  const Arguments& arguments_;
  sepset::Evidence given_;
  Printer printer_{arguments_.json};
  std::vector<bool> contradicted_;
  std::deque<std::string> ids_;  // Of the rows that await their answers.
  std::size_t answered_ = 0;
};

}  // namespace cli
