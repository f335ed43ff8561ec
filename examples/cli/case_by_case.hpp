#pragma once

#include <chrono>

#include "cases.hpp"

namespace cli {

/// Adds whichever of the figures the result has, under their C++ names. JSON prints an infinite one as null.
template <typename Result>
Json label(const Result& result) {
  Json report{{"status", result.is_impossible() ? "impossible" : "ok"},
              {"exact", result.is_exact()},
              {"converged", result.converged()},
              {"iterations", result.iterations()}};
#define ADD_FIGURE(name) \
  if constexpr (requires { result.name(); }) report[#name] = result.name()
  ADD_FIGURE(residual);
  ADD_FIGURE(r_hat);
  ADD_FIGURE(effective_sample_size);
  ADD_FIGURE(log_partition_estimate);
  ADD_FIGURE(log_partition_standard_error);
  ADD_FIGURE(log_partition_lower_bound);
  ADD_FIGURE(log_partition_upper_bound);
  ADD_FIGURE(log_value);
  ADD_FIGURE(log_value_upper_bound);
#undef ADD_FIGURE
  return report;
}

/// `sepset infer` for the engines that take one case at a time, perhaps against the clock.
class CaseByCase {
  using Clock = std::chrono::steady_clock;

 public:
  CaseByCase(std::shared_ptr<const sepset::Registry> variables, const Arguments& arguments)
      : variables_(std::move(variables)), arguments_(arguments) {}

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] const sepset::Registry& variables() const { return *variables_; }
  [[nodiscard]] std::shared_ptr<const sepset::Registry> shared_variables() const { return variables_; }

  template <typename Options>
  Options options() {
    Options own;
    if (arguments_.memory) own.memory_limit = static_cast<std::size_t>(*arguments_.memory);
    if constexpr (requires { own.seed; }) own.seed = arguments_.seed;
    if constexpr (requires { own.threads; }) own.threads = arguments_.threads;
    if constexpr (requires { own.targets; }) own.targets = parse_targets(*this, arguments_);
    if constexpr (requires { own.damping; }) own.damping = arguments_.damping;
    if constexpr (requires { own.restarts; }) own.restarts = arguments_.restarts;
    if constexpr (requires { own.max_iterations; })
      own.max_iterations = arguments_.iterations.value_or(own.max_iterations);
    if constexpr (requires { own.sweeps; }) own.sweeps = arguments_.iterations.value_or(own.sweeps);
    if constexpr (requires { own.samples; })
      own.samples = arguments_.samples.value_or(arguments_.seconds ? 4'000'000'000 : own.samples);
    if constexpr (requires { own.progress; }) {
      if (arguments_.seconds || progress_.is_wanted())
        own.progress = [this](const sepset::Progress& progress) { return goes_on(progress); };
    }
    return own;
  }

  void answer_each(const std::function<Json(const sepset::Evidence&)>& report_on) {
    Cases cases{parse_evidence(*this, arguments_), arguments_};
    const auto answer_block = [&](const sepset::Dataset& block) {
      for (std::size_t row = 0; row < block.size(); ++row) {
        start_ = Clock::now();
        next_shown_ = 0.5;
        const Json report = cases.is_contradicted(row) ? Json{{"status", "impossible"}, {"exact", true}}
                                                       : report_on(block[row]);
        progress_.clear();
        cases.print_answer(report);
      }
    };
    cases.read(
        *this, [](const sepset::Evidence& /*typical*/) { return std::size_t{1}; }, answer_block);
  }

 private:
  bool goes_on(const sepset::Progress& progress) {
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    if (seconds > next_shown_) {
      progress_.show(progress.iteration, "iterations");
      next_shown_ = seconds + 0.2;
    }
    return seconds < arguments_.seconds.value_or(HUGE_VAL);
  }

  std::shared_ptr<const sepset::Registry> variables_;
  const Arguments& arguments_;
  Progress progress_;
  Clock::time_point start_;
  double next_shown_ = 0;
};

}  // namespace cli
