// `sepset infer` with an approximate engine.

#include <sepset/graph_cuts.hpp>

#include "case_by_case.hpp"

namespace cli {
namespace {

template <typename Result>
Json report_marginals(const Result& result, const Arguments& arguments) {
  Json report = label(result);
  if (result.is_impossible() || arguments.task != "mar") return report;
  const sepset::Scope targets = targets_of(result, result.variables());
  fill_marginals(report["marginals"], targets,
                 [&](const sepset::Variable<>& variable) { return result.marginal(variable); });
  if constexpr (requires { result.standard_error(""); }) {
    fill_marginals(report["standard_errors"], targets,
                   [&](const sepset::Variable<>& variable) { return result.standard_error(variable); });
  }
  return report;
}

template <typename Result>
Json report_assignment(const Result& result) {
  Json report = label(result);
  if (result.is_impossible()) return report;
  report["assignment"] = assignment_of(result, result.assignment().variables());
  return report;
}

template <typename Model>
class Approximation : CaseByCase {
 public:
  Approximation(const Model& model, const Arguments& arguments)
      : CaseByCase(model.shared_variables(), arguments), model_(model) {}

  void run() {
    using namespace sepset;
    const std::string& name = arguments().engine;
    const auto importance = [&](auto proposal) {
      return ImportanceSampler{model_, options<ImportanceOptions>(), proposal};
    };
    if (name == "bp") answer(BeliefPropagation{model_, options<PropagationOptions>()});
    if (name == "trw") answer(TreeReweightedBp{model_, options<TreeReweightedOptions>()});
    if (name == "wmb") answer(WeightedMiniBuckets{model_, options<MiniBucketOptions>()});
    if (name == "mf") answer(MeanField{model_, options<MeanFieldOptions>()});
    if (name == "gibbs") answer(GibbsSampler{model_, options<GibbsOptions>()});
    if (name == "logic") answer(importance(LogicSampling{}));
    if (name == "lw") answer(importance(LikelihoodWeighting{}));
    if (name == "sis") answer(importance(SelfImportance{}));
    if (name == "aisbn") answer(importance(AisBn{}));
    if (name == "epis") answer(importance(EpisBn{}));
    if (name == "annealed") answer(AnnealedImportanceSampler{model_, options<AnnealedImportanceOptions>()});
    if (name == "trws") answer(Trws{model_, options<TrwsOptions>()});
    if (name == "icm") answer(Icm{model_, options<DescentOptions>()});
    if (name == "sa") answer(SimulatedAnnealing{model_, options<AnnealingOptions>()});
    if (name == "cut") answer(GraphCut{model_, options<GraphCutOptions>()});
    if (name == "expansion") answer(AlphaExpansion{model_, options<DescentOptions>()});
  }

 private:
  template <typename Engine>
  Json report(const Engine& engine, const sepset::Evidence& evidence) {
    if constexpr (!std::is_void_v<typename Engine::Explanation>) {
      if (arguments().task == "mpe") return report_assignment(engine.mpe(evidence));
    }
    if constexpr (!std::is_void_v<typename Engine::Posterior>)
      return report_marginals(engine.infer(evidence), arguments());
    return {};
  }

  template <typename Engine>
  void answer(const Engine& engine) {
    answer_each([&](const sepset::Evidence& evidence) { return report(engine, evidence); });
  }

  const Model& model_;
};

}  // namespace

void approximate(ModelFile& file, const Arguments& arguments) {
  with_model(file, [&]<typename Model>(const Model& model) { Approximation<Model>{model, arguments}.run(); });
}

}  // namespace cli
