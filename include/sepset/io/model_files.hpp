#pragma once

// Reading and writing models in every format.

#include "sepset/io/model_reading.hpp"
#include "sepset/io/model_writing.hpp"
