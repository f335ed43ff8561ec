#pragma once

// Model, evidence and data files.

#include "sepset/io/bif_reader.hpp"
#include "sepset/io/bif_writer.hpp"
#include "sepset/io/cpp_writer.hpp"
#include "sepset/io/csv.hpp"
#include "sepset/io/csv_records.hpp"
#include "sepset/io/csv_table.hpp"
#include "sepset/io/csv_writer.hpp"
#include "sepset/io/dot.hpp"
#include "sepset/io/file.hpp"
#include "sepset/io/model_files.hpp"
#include "sepset/io/scanner.hpp"
#include "sepset/io/sepset_crf.hpp"
#include "sepset/io/sepset_emissions.hpp"
#include "sepset/io/sepset_hmm.hpp"
#include "sepset/io/sepset_mixture.hpp"
#include "sepset/io/sepset_reader.hpp"
#include "sepset/io/sepset_text.hpp"
#include "sepset/io/sepset_writer.hpp"
#include "sepset/io/uai_evidence.hpp"
#include "sepset/io/uai_reader.hpp"
