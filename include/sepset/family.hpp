#pragma once

// Sequence and latent-variable models.

#include "sepset/family/baum_welch.hpp"
#include "sepset/family/categorical_emission.hpp"
#include "sepset/family/column_emission.hpp"
#include "sepset/family/crf_training.hpp"
#include "sepset/family/emission.hpp"
#include "sepset/family/gaussian_emission.hpp"
#include "sepset/family/graph_crf.hpp"
#include "sepset/family/hidden_markov_filter.hpp"
#include "sepset/family/hidden_markov_model.hpp"
#include "sepset/family/linear_chain_crf.hpp"
#include "sepset/family/mixture.hpp"
#include "sepset/family/mixture_emission.hpp"
