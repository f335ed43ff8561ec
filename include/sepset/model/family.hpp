#pragma once

#include <cstddef>
#include <utility>

#include "sepset/factor/scope.hpp"

// The notation `child | parent` and `child | (a, b)`, which carries a table's shape in its type.
namespace sepset {

namespace detail {

constexpr std::size_t static_product(std::size_t a, std::size_t b) noexcept {
  return a == dynamic || b == dynamic ? dynamic : saturating_product(a, b);
}

}  // namespace detail

/// Parents with `Rows` configurations.
template <std::size_t Rows>
struct Parents {
  Scope scope;
};

/// The scope of a conditional table: the parents, then the child.
template <std::size_t Rows, std::size_t Columns>
struct Family {
  Scope scope;
};

/// One more parent.
template <std::size_t Rows, Domain D>
[[nodiscard]] Parents<detail::static_product(Rows, domain_size<D>)> operator,(Parents<Rows> parents,
                                                                              const Variable<D>& next) {
  parents.scope.push_back(detail::in_domain_order(next));
  return {std::move(parents.scope)};
}

/// Two parents: `(a, b)`.
template <Domain A, Domain B>
[[nodiscard]] Parents<detail::static_product(domain_size<A>, domain_size<B>)> operator,(
    const Variable<A>& first, const Variable<B>& second) {
  return (Parents<1>{}, first), second;
}

/// `child | (a, b)`.
template <Domain D, std::size_t Rows>
[[nodiscard]] Family<Rows, domain_size<D>> operator|(const Variable<D>& child, Parents<Rows> parents) {
  parents.scope.push_back(detail::in_domain_order(child));
  return {std::move(parents.scope)};
}

/// `child | parent`.
template <Domain D, Domain P>
[[nodiscard]] Family<domain_size<P>, domain_size<D>> operator|(const Variable<D>& child,
                                                               const Variable<P>& parent) {
  return child | (Parents<1>{}, parent);
}

/// Parents listed at run time.
template <Domain D>
[[nodiscard]] Family<dynamic, domain_size<D>> operator|(const Variable<D>& child, Scope parents) {
  return child | Parents<dynamic>{std::move(parents)};
}

}  // namespace sepset
