// The occasionally dishonest casino: learn a loaded die from the rolls alone, and tell when it was in use.

#include <iostream>
#include <sepset/family/baum_welch.hpp>

int main() {
  using sepset::RealMatrix;
  constexpr double sixth = 1.0 / 6;
  const sepset::HiddenMarkovModel casino{
      sepset::RealVector<>{{1, 0}}, RealMatrix<>{{0.98, 0.02}, {0.05, 0.95}},
      sepset::CategoricalEmission{
          RealMatrix<>{{sixth, sixth, sixth, sixth, sixth, sixth}, {0.08, 0.08, 0.08, 0.08, 0.08, 0.6}}}};
  const auto [dice, rolls] = casino.sample(20'000);

  const auto learned = sepset::learn_hmm(sepset::CategoricalEmission::uniform(2, 6), {rolls}, {.restarts = 2});
  const RealMatrix<> faces = learned.emission().probabilities();
  const sepset::State loaded = faces(1, 5) > faces(0, 5) ? 1 : 0;

  const sepset::StatePath path = learned.viterbi(rolls);
  std::size_t right = 0;
  for (std::size_t t = 0; t < rolls.size(); ++t)
    right += (path.states[t] == loaded) == (dice[t] == 1) ? 1U : 0U;
  std::cout.precision(1);
  std::cout << "the loaded die shows a six with probability " << faces(loaded, 5) << "; "
            << 100 * right / rolls.size() << "% of rolls are put down to the right die\n";
  return 0;
}
