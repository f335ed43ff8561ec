#pragma once

// Sequence and latent-variable models.

#include "sepset/family/boltzmann_field.hpp"
#include "sepset/family/boltzmann_machine.hpp"
#include "sepset/family/contrastive_divergence.hpp"
#include "sepset/family/corpus.hpp"
#include "sepset/family/deep_belief_network.hpp"
#include "sepset/family/dynamic_bayesian_network.hpp"
#include "sepset/family/dynamic_filter.hpp"
#include "sepset/family/dynamic_learning.hpp"
#include "sepset/family/kalman_filter.hpp"
#include "sepset/family/kalman_smoother.hpp"
#include "sepset/family/lda.hpp"
#include "sepset/family/state_space_learning.hpp"
#include "sepset/family/state_space_model.hpp"
#include "sepset/family/topic_model.hpp"
