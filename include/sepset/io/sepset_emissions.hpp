#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sepset/family/column_emission.hpp"
#include "sepset/family/gaussian_emission.hpp"
#include "sepset/family/mixture_emission.hpp"
#include "sepset/io/sepset_text.hpp"

namespace sepset::io {

/// Specialised for each emission that can be saved: `write(SepsetOut&, emission)` and `read(SepsetText&)`.
template <typename E>
struct EmissionRecords;

template <typename E>
concept SavedEmission = Emission<E> && requires(SepsetText& in) {
  { EmissionRecords<E>::read(in) } -> std::same_as<E>;
};

template <typename T>
struct EmissionRecords<BasicCategoricalEmission<T>> {
  static void write(SepsetOut& out, const BasicCategoricalEmission<T>& emission) {
    out.matrix("categorical", emission.probabilities());
  }
  static BasicCategoricalEmission<T> read(SepsetText& in) {
    return BasicCategoricalEmission<T>{in.matrix<RealMatrix<T>>("categorical")};
  }
};

template <typename T>
struct EmissionRecords<BasicColumnEmission<T>> {
  using Each = EmissionRecords<BasicCategoricalEmission<T>>;

  static void write(SepsetOut& out, const BasicColumnEmission<T>& emission) {
    detail::append(out.text, {"columns ", emission.columns().size(), "\n"});
    for (const Variable<>& variable : emission.variables()) {
      Each::write(out, emission.columns()[variable.index()]);
      out.text += "column";
      out.quote(variable.name());
      out.names(variable.labels());
      out.text += '\n';
    }
  }

  static BasicColumnEmission<T> read(SepsetText& in) {
    const auto variables = detail::make_shared<Registry>();
    std::vector<BasicCategoricalEmission<T>> columns;
    in.scanner.expect("columns");
    for (auto left = in.scanner.number<Index>("the number of columns"); left > 0; --left) {
      columns.push_back(Each::read(in));
      in.scanner.expect("column");
      std::string name = in.quoted();
      variables->add(std::move(name), in.names());
    }
    return {Dataset{variables, {}, 0}, std::move(columns)};
  }
};

template <typename T>
struct EmissionRecords<BasicGaussianEmission<T>> {
  static void write(SepsetOut& out, const BasicGaussianEmission<T>& emission) {
    const bool is_full = emission.kind() == CovarianceKind::full;
    out.text += is_full ? "gaussian full\n" : "gaussian diagonal\n";
    out.matrix("means", emission.means());
    if (!is_full) out.matrix("variances", emission.variances());
    for (State state = 0; state < emission.state_count() && is_full; ++state)
      out.matrix("covariance", emission.covariance(state));
  }

  static BasicGaussianEmission<T> read(SepsetText& in) {
    in.scanner.expect("gaussian");
    const Token kind = in.scanner.next();
    if (!kind.is("full") && !kind.is("diagonal")) in.scanner.unexpected(kind, "'full' or 'diagonal'");
    const auto means = in.matrix<RealMatrix<T>>("means");
    if (kind.is("diagonal")) return {means, in.matrix<RealMatrix<T>>("variances")};
    std::vector<RealMatrix<T>> covariances;
    while (std::ssize(covariances) < means.rows())
      covariances.push_back(in.matrix<RealMatrix<T>>("covariance"));
    return {means, covariances};
  }
};

template <SavedEmission E, typename T>
struct EmissionRecords<MixtureEmission<E, T>> {
  static void write(SepsetOut& out, const MixtureEmission<E, T>& emission) {
    out.matrix("weights", emission.weights());
    EmissionRecords<E>::write(out, emission.components());
  }
  static MixtureEmission<E, T> read(SepsetText& in) {
    const auto weights = in.matrix<RealMatrix<T>>("weights");
    return {weights, EmissionRecords<E>::read(in)};
  }
};

}  // namespace sepset::io
