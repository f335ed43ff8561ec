#pragma once

// Learning parameters and structure from data.

#include "sepset/learn/arc_strengths.hpp"
#include "sepset/learn/constraint_search.hpp"
#include "sepset/learn/equivalence_search.hpp"
#include "sepset/learn/evaluation.hpp"
#include "sepset/learn/exact_search.hpp"
#include "sepset/learn/expectations.hpp"
#include "sepset/learn/fit.hpp"
#include "sepset/learn/gaussian_fit.hpp"
#include "sepset/learn/gaussian_tests.hpp"
#include "sepset/learn/independence_tests.hpp"
#include "sepset/learn/iteration_report.hpp"
#include "sepset/learn/local_search.hpp"
#include "sepset/learn/log_linear.hpp"
#include "sepset/learn/neighbourhood_selection.hpp"
#include "sepset/learn/parameter_counts.hpp"
#include "sepset/learn/priors.hpp"
#include "sepset/learn/scores.hpp"
#include "sepset/learn/special_functions.hpp"
#include "sepset/learn/structural_em.hpp"
#include "sepset/learn/tree_search.hpp"
