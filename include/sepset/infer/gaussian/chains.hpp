#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sepset/infer/gaussian/quadratic.hpp"
#include "sepset/infer/gibbs_sampler.hpp"

namespace sepset::gaussian {

/// The Gibbs chains of one query. Their samples are counted in batches, whose means give the errors.
template <typename T>
class Chains {
 public:
  PlainVector<double> means;
  PlainVector<double> standard_errors;
  double r_hat = 1;
  double effective_sample_size = 0;
  std::size_t sweeps = 0;

  Chains(const Quadratic<T>& problem, const Registry& variables, const GibbsOptions& options, unsigned threads)
      : problem_(problem), sites_(problem, variables), count_(problem.coordinates.size()) {
    for (unsigned number = 0; number < options.chains; ++number) {
      chains_.push_back({RandomStream{options.seed}.substream(number), PlainVector<double>(count_),
                         PlainVector<double>(sites_.entry_count())});
      sites_.sweep(chains_.back().point, [&] { return 10 * chains_.back().random.normal(); });
    }
    const std::size_t batches = std::min<std::size_t>(options.samples, 16);
    const auto total = static_cast<double>(options.burn_in + options.samples);
    bool goes = true;
    // The first rounds are the burn-in. A run that is stopped still counts one batch.
    for (std::size_t round = 0; round < 2 * batches && (goes || lengths_.empty()); ++round) {
      const bool counts = round >= batches || !goes;
      const std::size_t all = counts ? options.samples : options.burn_in;
      const std::size_t length =
          goes ? all * (round % batches + 1) / batches - all * (round % batches) / batches : 1;
      parallel_for(chains_.size(), threads, [&](std::size_t chain, std::size_t end) {
        for (; chain < end; ++chain) advance(chains_[chain], length, counts);
      });
      if (counts) lengths_.push_back(static_cast<double>(length));
      sweeps += length;
      goes = goes && detail::goes_on(options.progress, sweeps, static_cast<double>(sweeps) / total);
    }
    summarise();
  }

  [[nodiscard]] double covariance(Index site, Index i, Index j) const noexcept {
    const std::size_t a = problem_.first(site) + i;
    const std::size_t b = problem_.first(site) + j;
    double sum = 0;
    for (const Chain& chain : chains_) {
      sum += chain.scatter[sites_.first_entry(site) + std::size_t{std::max(i, j)} * problem_.size(site) +
                           std::min(i, j)];
      for (std::size_t batch = 0; batch < lengths_.size(); ++batch)
        sum += lengths_[batch] * (chain.means[batch * count_ + a] - means[a]) *
               (chain.means[batch * count_ + b] - means[b]);
    }
    return sum / draws_;
  }

 private:
  struct alignas(64) Chain {
    RandomStream random;
    PlainVector<double> point;
    PlainVector<double> scatter;  // Within batches.
    PlainVector<double> means{};  // Batch after batch.
  };

  void advance(Chain& chain, std::size_t length, bool counts) const {
    if (counts) chain.means.resize(chain.means.size() + count_);
    for (std::size_t sweep = 1; sweep <= length; ++sweep) {
      sites_.sweep(chain.point, [&] { return chain.random.normal(); });
      const double share = 1 / static_cast<double>(sweep);
      for (Index site = 0; counts && site < problem_.sites(); ++site) {
        const double* const x = &chain.point[problem_.first(site)];
        double* const mean = chain.means.end() - count_ + problem_.first(site);
        for (std::size_t size = problem_.size(site), i = size; i-- > 0;) {
          for (std::size_t j = 0; j <= i; ++j)
            chain.scatter[sites_.first_entry(site) + i * size + j] +=
                (1 - share) * (x[i] - mean[i]) * (x[j] - mean[j]);
          mean[i] += share * (x[i] - mean[i]);
        }
      }
    }
  }

  /// Of the means of so many equal stretches of each chain.
  [[nodiscard]] double variance_between(std::size_t coordinate, std::size_t stretches) const noexcept {
    const std::size_t length = lengths_.size() / stretches;
    double sum = 0;
    for (const Chain& chain : chains_) {
      for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
        double deviation = 0;
        for (std::size_t i = 0; i < length; ++i)
          deviation += chain.means[(stretch * length + i) * count_ + coordinate] - means[coordinate];
        sum += deviation * deviation / static_cast<double>(length * length);
      }
    }
    return sum / static_cast<double>(stretches * chains_.size() - 1);
  }

  void summarise() {
    for (const double length : lengths_) draws_ += length * static_cast<double>(chains_.size());
    means.resize(count_);
    for (const Chain& chain : chains_) {
      for (std::size_t i = 0; i < chain.means.size(); ++i)
        means[i % count_] += lengths_[i / count_] / draws_ * chain.means[i];
    }
    effective_sample_size = draws_;
    const auto halves = static_cast<double>(2 * chains_.size());
    for (Index coordinate = 0; coordinate < count_; ++coordinate) {
      const Index site = problem_.site_of[coordinate];
      const double variance =
          covariance(site, coordinate - problem_.first(site), coordinate - problem_.first(site));
      const double between = lengths_.size() < 2 ? HUGE_VAL : variance_between(coordinate, 2);
      const double within = variance - between * (halves - 1) / halves;
      r_hat = std::max(r_hat, within > 0 ? std::sqrt(1 + between / within) : HUGE_VAL);
      const double error = lengths_.size() < 2
                               ? HUGE_VAL
                               : std::max({variance_between(coordinate, lengths_.size()) /
                                               static_cast<double>(lengths_.size() * chains_.size()),
                                           between / halves, variance / draws_});
      standard_errors.push_back(std::sqrt(error));
      effective_sample_size = std::min(effective_sample_size, variance / error);
    }
  }

  const Quadratic<T>& problem_;
  SiteConditionals<T> sites_;
  std::size_t count_;
  std::vector<Chain> chains_;
  PlainVector<double> lengths_;
  double draws_ = 0;
};

}  // namespace sepset::gaussian
