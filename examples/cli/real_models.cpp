// The commands on models with real variables.

#include "case_by_case.hpp"
#include "outputs.hpp"

namespace cli {
namespace {

/// One number for a scalar, and else a list.
Json numbers(const sepset::RealVector<>& values) {
  return values.size() == 1 ? Json(values[0])
                            : Json(std::vector<double>(values.data(), values.data() + values.size()));
}

template <typename Result>
Json with_marginals(Json report, const Result& result) {
  Json& all = report["marginals"] = Json::object();
  for (const sepset::Variable<>& variable : result.variables()) {
    if (!result.is_target(variable)) continue;
    Json own = Json::object();
    if (variable.is_real()) {
      const sepset::RealVariable<> real{variable};
      own = {{"mean", numbers(result.marginal(real).mean())},
             {"variance", numbers(result.marginal(real).variance())}};
      if constexpr (requires { result.r_hat(); }) own["standard_error"] = numbers(result.standard_error(real));
    } else if constexpr (std::same_as<Result, sepset::HybridPosterior>) {
      for (const std::string& state : variable.labels()) append(own, state, result.marginal(variable)[state]);
    }
    append(all, variable.name(), std::move(own));
  }
  return report;
}

Json report_mode(const sepset::Mode& mode, const sepset::Registry& variables) {
  Json report = exact_answer("log_value", mode.log_value());
  if (mode.is_impossible()) return report;
  Json& values = report["assignment"] = Json::object();
  for (const sepset::Variable<>& variable : variables)
    append(values, variable.name(),
           variable.is_real() ? numbers(mode[sepset::RealVariable<>{variable}])
                              : Json(variable.label(mode[variable])));
  return report;
}

template <typename Model>
class Commands : CaseByCase {
 public:
  Commands(Model model, const Arguments& given)
      : CaseByCase(model.shared_variables(), given),
        model_(std::move(model)),
        exact_(model_, exact_options()) {}

  void run() {
    const std::string& command = arguments().command;
    if (command == "convert") return write_noting_losses(model_, arguments());
    if (command == "info") return print(describe(), arguments().json);
    if (command == "sample") return sample();
    if (command == "infer") return infer();
    if (arguments().draws_tree || arguments().draws_bars || !arguments().observations.empty())
      throw sepset::InvalidArgument("a model with real variables is drawn as its graph only");
    write_picture(to_dot(model_), arguments());
  }

 private:
  sepset::ExactOptions exact_options() {
    auto own = options<sepset::ExactOptions>();
    own.operation_limit = arguments().operations.value_or(own.operation_limit);
    return own;
  }

  [[nodiscard]] Json describe() const {
    Json report{{"kind", Model::is_hybrid     ? "hybrid network"
                         : Model::is_directed ? "Gaussian network"
                                              : "Gaussian field"},
                {"variables", variables().size()}};
    if constexpr (Model::is_directed) report["arcs"] = model_.graph().arc_count();
    report["cost"] = describe_cost(exact_.cost(), arguments().json);
    for (const char* const key : {"states", "dimensions"}) report[key] = Json::object();
    for (const sepset::Variable<>& variable : variables())
      append(report[variable.is_real() ? "dimensions" : "states"], variable.name(),
             variable.is_real() ? Json(variable.dimension()) : Json(variable.labels()));
    return report;
  }

  void sample() {
    const sepset::Evidence evidence = parse_evidence(model_, arguments());
    write_sample(model_, arguments(), 4'000'000 / (variables().coordinate_count() + 100) + 1,
                 [&](std::size_t count, const sepset::SampleOptions& options) {
                   if constexpr (Model::is_directed) {
                     if (arguments().observations.empty()) return sepset::sample(model_, count, options);
                   }
                   return exact_.sample(evidence, count, workspace_, options);
                 });
  }

  void infer() {
    const std::string& name = arguments().engine;
    if (arguments().task == "mmap" || arguments().best ||
        !(arguments().evidence_file + arguments().result_file).empty())
      throw sepset::InvalidArgument(
          "a model with real variables takes none of --task mmap, --best, --evid and --result");
    if (name == "jt" || name == "ve")
      return answer_each([&](const sepset::Evidence& evidence) { return answer_exactly(evidence); });
    if constexpr (!Model::is_hybrid) {
      if (name == "bp" && arguments().task != "mpe")
        return approximate(sepset::BeliefPropagation{model_, options<sepset::PropagationOptions>()});
      if (name == "mf") return approximate(sepset::MeanField{model_, options<sepset::MeanFieldOptions>()});
      if (name == "gibbs") return approximate(sepset::GibbsSampler{model_, options<sepset::GibbsOptions>()});
    }
    throw sepset::InvalidArgument(
        Model::is_hybrid ? "a hybrid network takes the engines jt and ve"
                         : "a Gaussian model takes the engines jt and ve, and for marginals bp, mf and gibbs");
  }

  Json answer_exactly(const sepset::Evidence& evidence) {
    const char* const key = Model::is_directed ? "log_evidence" : "log_partition";
    if (arguments().task == "mpe") return report_mode(exact_.mpe(evidence, workspace_), variables());
    if (arguments().task == "pr") return exact_answer(key, exact_.log_partition(evidence, workspace_));
    const auto& posterior = exact_.infer(evidence, workspace_);
    const Json report = exact_answer(key, posterior.log_partition());
    return posterior.is_impossible() ? report : with_marginals(report, posterior);
  }

  template <typename Engine>
  void approximate(const Engine& engine) {
    answer_each([&](const sepset::Evidence& evidence) {
      const auto result = engine.infer(evidence);
      return arguments().task == "mar" ? with_marginals(label(result), result) : label(result);
    });
  }

  Model model_;
  sepset::JunctionTree<Model> exact_;
  typename sepset::JunctionTree<Model>::Workspace workspace_;
};

}  // namespace

bool is_real_model(const ModelFile& file) {
  using namespace sepset;
  if (file.format == ModelFormat::net) return io::has_continuous_nodes(file.text, file.path);
  if (file.format != ModelFormat::sepset) return false;
  const io::SepsetText head{file.text, file.path};
  if (head.kind.is("gaussian_network") || head.kind.is("gaussian_field")) return true;
  if (!head.is_discrete_graph())
    head.scanner.fail_at(head.kind.offset,
                         {"this program does not open a ", head.kind.text, "; the library's read_sepset does"});
  return false;
}

void run_on_real_model(ModelFile& file, const Arguments& arguments) {
  using namespace sepset;
  if (file.format == ModelFormat::sepset && io::SepsetText{file.text, file.path}.kind.is("gaussian_field")) {
    auto field = parse_sepset<GaussianField>(file.take_text(), file.path);
    return Commands<GaussianField>{std::move(field), arguments}.run();
  }
  HybridNetwork net = parse_hybrid_network(file.take_text(), file.format, file.path);
  if (!std::all_of(net.variables().begin(), net.variables().end(),
                   [](const Variable<>& variable) { return variable.is_real(); }))
    return Commands<HybridNetwork>{std::move(net), arguments}.run();
  GaussianNetwork plain;
  plain.share_variables(net);
  for (const Index index : topological_order(net.graph())) {
    const Variable<>& variable = net.variables()[index];
    plain.set_cpds(variable | net.parents(variable), net.cpds(variable));
  }
  Commands<GaussianNetwork>{std::move(plain), arguments}.run();
}

}  // namespace cli
