#pragma once

// The whole library, but for <sepset/graph_cuts.hpp> and <sepset/mpi.hpp>.

#include "sepset/core.hpp"
#include "sepset/data.hpp"
#include "sepset/factor.hpp"
#include "sepset/family.hpp"
#include "sepset/graph.hpp"
#include "sepset/infer.hpp"
#include "sepset/io.hpp"
#include "sepset/kernel.hpp"
#include "sepset/learn.hpp"
#include "sepset/model.hpp"
#include "sepset/plan.hpp"
