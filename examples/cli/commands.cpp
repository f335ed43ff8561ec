#include "commands.hpp"

#include "inference.hpp"
#include "outputs.hpp"

namespace cli {
namespace {

template <typename Model>
Json describe(const Model& model, bool as_json) {
  std::size_t factors = 0;
  std::size_t entries = 0;
  model.for_each_factor([&](std::span<const sepset::Index> /*scope*/, const auto& table, sepset::Index /*id*/) {
    ++factors;
    entries += table.size();
  });
  Json report{{"kind", Model::is_directed ? "Bayesian network" : "factor graph"},
              {"variables", model.variables().size()}};
  if constexpr (Model::is_directed) report["arcs"] = model.graph().arc_count();
  report["factors"] = factors;
  report["table_entries"] = entries;

  report["cost"] = describe_cost(sepset::JunctionTree{model}.cost(), as_json);

  Json states = Json::object();
  for (const sepset::Variable<>& variable : model.variables())
    append(states, variable.name(), variable.labels());
  report["states"] = std::move(states);
  return report;
}

template <typename Model>
void sample_from(const Model& model, const Arguments& arguments) {
  // Each block of a posterior sample repeats the forward pass, so they are large.
  const std::size_t block = 100'000'000 / (model.variables().size() + 100);
  if constexpr (Model::is_directed) {
    if (arguments.observations.empty()) {
      const sepset::ForwardSampler sampler{model};
      return write_sample(model, arguments, block / 16 + 1,
                          [&](std::size_t count, const sepset::SampleOptions& options) {
                            return sampler.sample(count, options);
                          });
    }
  }
  const sepset::Evidence evidence = parse_evidence(model, arguments);
  const sepset::ExactEngine<Model> engine = make_engine(model, arguments);
  write_sample(model, arguments, block + 1, [&](std::size_t count, const sepset::SampleOptions& options) {
    return engine.sample(evidence, count, options);
  });
}

template <typename Model>
std::string picture_of(const Model& model, const Arguments& arguments) {
  if (arguments.draws_tree)
    return to_dot(sepset::JunctionTree{model, {}, sepset::SearchedOrder{.seed = arguments.seed}}.cliques());
  if (arguments.observations.empty() && !arguments.draws_bars) return to_dot(model);
  const sepset::Evidence evidence = parse_evidence(model, arguments);
  return to_dot(model, make_engine(model, arguments).infer(evidence), evidence);
}

}  // namespace

void draw(ModelFile& file, const Arguments& arguments) {
  with_model(file, [&](const auto& model) { write_picture(picture_of(model, arguments), arguments); });
}

void infer(ModelFile& file, const Arguments& arguments) {
  with_model(file, [&]<typename Model>(const Model& model) { Inference<Model>{model, arguments}.run(); });
}

void info(ModelFile& file, const Arguments& arguments) {
  with_model(file, [&](const auto& model) { print(describe(model, arguments.json), arguments.json); });
}

void sample(ModelFile& file, const Arguments& arguments) {
  with_model(file, [&](const auto& model) { sample_from(model, arguments); });
}

void convert(ModelFile& file, const Arguments& arguments) {
  with_model(file, [&](const auto& model) { write_noting_losses(model, arguments); });
}

}  // namespace cli
