#pragma once

// Bayesian networks, Markov random fields and factor graphs.

#include "sepset/model/bayesian_network.hpp"
#include "sepset/model/concepts.hpp"
#include "sepset/model/conversions.hpp"
#include "sepset/model/decomposition.hpp"
#include "sepset/model/evaluation.hpp"
#include "sepset/model/factor_graph.hpp"
#include "sepset/model/family.hpp"
#include "sepset/model/function_store.hpp"
#include "sepset/model/gaussian_field.hpp"
#include "sepset/model/gaussian_network.hpp"
#include "sepset/model/grid.hpp"
#include "sepset/model/independence_maps.hpp"
#include "sepset/model/markov_random_field.hpp"
#include "sepset/model/model_graphs.hpp"
#include "sepset/model/plates.hpp"
#include "sepset/model/reasoning.hpp"
#include "sepset/model/static_models.hpp"
#include "sepset/model/static_structure.hpp"
#include "sepset/model/undirected_model.hpp"
#include "sepset/model/variable_owner.hpp"
