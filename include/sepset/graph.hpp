#pragma once

// Graphs, their algorithms and their Boost.Graph interface.

#include "sepset/graph/boost_graph.hpp"
#include "sepset/graph/chain_graph.hpp"
#include "sepset/graph/cliques.hpp"
#include "sepset/graph/dag.hpp"
#include "sepset/graph/disjoint_sets.hpp"
#include "sepset/graph/equivalence.hpp"
#include "sepset/graph/pdag.hpp"
#include "sepset/graph/separation.hpp"
#include "sepset/graph/separators.hpp"
#include "sepset/graph/traversal.hpp"
#include "sepset/graph/undirected_graph.hpp"
#include "sepset/graph/vertices.hpp"
