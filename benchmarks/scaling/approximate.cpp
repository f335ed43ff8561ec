// How the approximate engines' time grows, with building them. Each runs ten sweeps or 100 samples.

#include <sepset/graph_cuts.hpp>
#include <sepset/infer.hpp>

#include "shapes.hpp"

int main(int count, char** arguments) {
  using namespace sepset;
  using benchmark::Subject, benchmark::use;
  const benchmark::GrowthTable table{count, arguments, true};

  table.add("`BeliefPropagation`", [](const Subject& s) {
    use(BeliefPropagation{s.net, {.max_iterations = 10}}.infer(s.evidence));
  });
  table.add("its `mpe`", [](const Subject& s) {
    use(BeliefPropagation{s.net, {.max_iterations = 10}}.mpe(s.evidence));
  });
  table.add("with `ResidualSchedule`", [](const Subject& s) {
    use(BeliefPropagation<benchmark::Network, SumProduct, ResidualSchedule>{s.net, {.max_iterations = 10}}
            .infer(s.evidence));
  });
  table.add("with `ColouredSchedule`", [](const Subject& s) {
    use(BeliefPropagation<benchmark::Network, SumProduct, ColouredSchedule>{s.net, {.max_iterations = 10}}
            .infer(s.evidence));
  });
  table.add("`TreeReweightedBp`", [](const Subject& s) {
    use(TreeReweightedBp{s.net, {.max_iterations = 10}}.infer(s.evidence));
  });
  table.add("`WeightedMiniBuckets`", [](const Subject& s) {
    use(WeightedMiniBuckets{s.net, {.memory_limit = 1U << 30U, .max_iterations = 10}}.infer(s.evidence));
  });
  table.add("`MeanField`", [](const Subject& s) {
    use(MeanField{s.net, {.max_iterations = 10}}.infer(s.evidence));
  });
  table.add("`GibbsSampler`", [](const Subject& s) {
    use(GibbsSampler{s.net, {.samples = 10, .burn_in = 0}}.infer(s.evidence));
  });
  table.add("`ImportanceSampler`", [](const Subject& s) {
    use(ImportanceSampler{s.net, {.samples = 100}}.infer(s.evidence));
  });
  table.add("`AnnealedImportanceSampler`", [](const Subject& s) {
    use(AnnealedImportanceSampler{s.net, {.samples = 10, .sweeps = 10}}.infer(s.evidence));
  });
  table.add("`Trws`", [](const Subject& s) { use(Trws{s.net, {.max_iterations = 10}}.mpe(s.evidence)); });
  table.add("`Icm`", [](const Subject& s) { use(Icm{s.net, {.max_iterations = 10}}.mpe(s.evidence)); });
  table.add("`SimulatedAnnealing`", [](const Subject& s) {
    use(SimulatedAnnealing{s.net, {.sweeps = 10}}.mpe(s.evidence));
  });
  table.add("`AlphaExpansion`, one sweep", [](const Subject& s) {
    use(AlphaExpansion{s.net, {.max_iterations = 1}}.mpe(s.evidence));
  });
}
