#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "sepset/infer/approximate/field.hpp"

// Appends functions to a field. Those that take energies shift them in place, and return what they took off.
namespace sepset::approximate {

inline double shift_to_zero(std::span<double> energies) noexcept {
  double least = forbidden;
  for (const double energy : energies) least = std::min(least, energy);
  if (least == forbidden) return least;
  for (double& energy : energies) energy -= least;
  return least;
}

/// Notes the range of a function's energies, in it and in the field.
template <typename Function>
void note_range(Field& field, Function& function, std::span<const double> energies) noexcept {
  const double limit = -std::log(least_weight);
  bool has_zeros = false;
  double highest = 0;
  for (const double energy : energies) {
    has_zeros = has_zeros || energy == forbidden;
    if (energy > highest && energy < forbidden) highest = energy;
  }
  function.has_zeros = has_zeros;
  function.is_mild = highest <= limit;
  field.highest_energy = std::max(field.highest_energy, highest);
  field.has_zeros = field.has_zeros || function.has_zeros;
  field.is_mild = field.is_mild && function.is_mild;
}

inline void push_energy(Field& field, double energy) {
  field.energies.push_back(energy);
  field.weights.push_back(std::exp(-energy));
}

/// `table` has `rows` x `columns` entries. Both views are stored, padded.
SEPSET_NOINLINE inline double store_pair(Field& field, std::span<double> table, Index rows, Index columns) {
  const double shift = shift_to_zero(table);
  PairFunction pair;
  note_range(field, pair, table);
  const auto add_view = [&](Index states, Index others) {
    pair.first = field.energies.size();
    pair.stride = pair.width = field.padded(others);
    pair.states = states;
    field.energies.resize(pair.first + std::size_t{field.is_binary ? 2 : states} * pair.width, forbidden);
    field.weights.resize(field.energies.size());
    field.pair_functions.push_back(pair);
    return pair;
  };
  const PairFunction by_row = add_view(rows, columns);
  const PairFunction by_column = add_view(columns, rows);
  constexpr std::size_t strip = 32;  // Of columns, so that the transposed rows stay in cache.
  for (std::size_t first = 0; first < columns; first += strip) {
    for (std::size_t x = 0; x < rows; ++x) {
      for (std::size_t y = first; y < std::min<std::size_t>(first + strip, columns); ++y) {
        const std::size_t plain = by_row.first + x * by_row.width + y;
        const std::size_t transposed = by_column.first + y * by_column.width + x;
        field.energies[plain] = field.energies[transposed] = table[x * columns + y];
        field.weights[plain] = field.weights[transposed] = std::exp(-table[x * columns + y]);
      }
    }
  }
  return shift;
}

/// `profile` has the energy at each distance.
SEPSET_NOINLINE inline double store_distance(Field& field, std::span<double> profile) {
  const double shift = shift_to_zero(profile);
  const Index states = to_index(profile.size());
  PairFunction pair{field.energies.size() + states - 1, -1, states, field.padded(states), states - 1};
  note_range(field, pair, profile);
  for (Index distance = states - 1; distance > 0; --distance) push_energy(field, profile[distance]);
  for (Index distance = 0; distance < pair.width; ++distance)
    push_energy(field, profile[std::min(distance, states - 1)]);

  while (pair.band > 1 && profile[pair.band - 1] == profile.back()) --pair.band;
  bool is_linear = profile[0] == 0;
  for (Index distance = 2; distance < pair.band; ++distance)
    is_linear = is_linear && std::abs(profile[distance] - distance * profile[1]) <= 1e-14 * profile[distance];
  // Whole rows run on SIMD, which beats the scalar routines while they are short.
  if (pair.band == 1 && profile[0] == 0) {
    pair.form = PairFunction::Form::potts;
  } else if (states > 32 && (is_linear || 8 * pair.band < states)) {
    pair.form = is_linear ? PairFunction::Form::linear : PairFunction::Form::banded;
  }
  field.pair_functions.push_back(pair);
  field.pair_functions.push_back(pair);
  return shift;
}

SEPSET_NOINLINE inline WideFunction& add_wide_function(Field& field, std::span<const Index> extents) {
  WideFunction& wide = field.wide_functions.emplace_back();
  wide.extents.assign(extents);
  wide.entries = entry_count(extents);
  wide.is_binary = std::all_of(extents.begin(), extents.end(), [](Index extent) { return extent == 2; });
  wide.offsets.push_back(0);
  for (const Index extent : extents) wide.offsets.push_back(wide.offsets.back() + field.padded(extent));
  return wide;
}

SEPSET_NOINLINE inline double store_table(Field& field, WideFunction& wide, std::span<double> table) {
  const double shift = shift_to_zero(table);
  note_range(field, wide, table);
  wide.table = field.energies.size();
  for (const double energy : table) push_energy(field, energy);
  std::size_t scratch = wide.offsets.back();
  std::size_t rest = wide.entries;
  for (const Index extent : wide.extents) scratch += 2 * (rest /= extent);
  field.scratch_size = std::max(field.scratch_size, scratch);
  return shift;
}

SEPSET_NOINLINE inline void store_chain(Field& field, WideFunction& wide, std::shared_ptr<const Chain> chain) {
  for (const Chain::Move& move : chain->moves()) {
    wide.move_energies.push_back(-std::log(move.weight));
    field.is_mild = field.is_mild && move.weight >= least_weight && move.weight * least_weight <= 1;
  }
  std::size_t scratch = 0;
  for (std::size_t position = 0; position <= wide.extents.size(); ++position)
    scratch += 2 * std::size_t{chain->tallies(position)};
  field.scratch_size = std::max(field.scratch_size, scratch);
  double highest = 0;
  for (std::size_t position = 0; position < wide.extents.size(); ++position) {
    double least = 1;
    for (const Chain::Move& move : chain->moves(position)) least = std::min(least, move.weight);
    highest -= std::log(least);
  }
  field.highest_energy = std::max(field.highest_energy, highest);
  const std::size_t length = wide.extents.size();
  wide.is_long = length * length > 16 * chain->moves().size();
  field.has_long_chains = field.has_long_chains || wide.is_long;
  wide.chain = std::move(chain);
}

}  // namespace sepset::approximate
