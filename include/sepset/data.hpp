#pragma once

// Data sets.

#include "sepset/data/column.hpp"
#include "sepset/data/counter.hpp"
#include "sepset/data/dataset.hpp"
#include "sepset/data/dataset_builder.hpp"
#include "sepset/data/label_index.hpp"
#include "sepset/data/matrix.hpp"
#include "sepset/data/real_columns.hpp"
#include "sepset/data/regressor.hpp"
