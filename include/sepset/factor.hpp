#pragma once

// Factor concepts, tables and their algebra, and structured factors.

#include "sepset/factor/algebra.hpp"
#include "sepset/factor/chain.hpp"
#include "sepset/factor/coefficients.hpp"
#include "sepset/factor/concepts.hpp"
#include "sepset/factor/conditional_rows.hpp"
#include "sepset/factor/counting.hpp"
#include "sepset/factor/distance.hpp"
#include "sepset/factor/gaussian_factor.hpp"
#include "sepset/factor/gaussian_terms.hpp"
#include "sepset/factor/lambda.hpp"
#include "sepset/factor/linear_gaussian.hpp"
#include "sepset/factor/messages.hpp"
#include "sepset/factor/noisy_max.hpp"
#include "sepset/factor/scope.hpp"
#include "sepset/factor/sparse_table.hpp"
#include "sepset/factor/static_factor.hpp"
#include "sepset/factor/table.hpp"
#include "sepset/factor/table_factor.hpp"
