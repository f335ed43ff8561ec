// A restricted Boltzmann machine learns the 3 by 3 pictures of one bar, and then draws some.

#include <iostream>
#include <sepset/family/contrastive_divergence.hpp>

int main() {
  sepset::RealMatrix<> bars(6, 9);
  for (int bar = 0; bar < 6; ++bar) {
    for (int pixel = 0; pixel < 9; ++pixel)
      bars(bar, pixel) = (bar < 3 ? pixel / 3 : 3 + pixel % 3) == bar ? 1 : 0;
  }
  const auto machine = fit(sepset::RestrictedBoltzmannMachine{9, 8}, bars,
                           {.sweeps = 5, .learning_rate = 0.2, .max_iterations = 4000});

  const sepset::RealMatrix<> drawn = sample(machine, 100, {.sweeps = 50});
  int right = 0;
  for (int picture = 0; picture < 100; ++picture) {
    for (int bar = 0; bar < 6; ++bar) right += drawn.row(picture) == bars.row(bar) ? 1 : 0;
  }
  std::cout << right << " of 100 drawn pictures are bars\n";
  return 0;
}
