#pragma once

// The tuned loops.

#include "sepset/kernel/bit_counts.hpp"
#include "sepset/kernel/case_pack.hpp"
#include "sepset/kernel/chain_steps.hpp"
#include "sepset/kernel/contract.hpp"
#include "sepset/kernel/lanes.hpp"
#include "sepset/kernel/loop_nest.hpp"
#include "sepset/kernel/pack.hpp"
#include "sepset/kernel/quadratic_forms.hpp"
#include "sepset/kernel/range.hpp"
#include "sepset/kernel/rows.hpp"
#include "sepset/kernel/state_pack.hpp"
#include "sepset/kernel/tile.hpp"
