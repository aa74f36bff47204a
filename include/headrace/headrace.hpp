#pragma once

#include "headrace/batches.hpp"
#include "headrace/dataset.hpp"
#include "headrace/device.hpp"
#include "headrace/dlpack.hpp"
#include "headrace/error.hpp"
#include "headrace/options.hpp"
#include "headrace/report.hpp"
#include "headrace/scan.hpp"
#include "headrace/store.hpp"
#include "headrace/table.hpp"
#include "headrace/tensor.hpp"
#include "headrace/xgboost.hpp"
