"""Any dataset to XGBoost, without the raw matrix ever being whole in memory."""

import importlib.util

if importlib.util.find_spec("xgboost") is None:
    raise ModuleNotFoundError("this needs XGBoost: pip install 'headrace[xgboost]'", name="xgboost")

from headrace.xgboost._matrix import dmatrix
from headrace.xgboost._predict import predict
from headrace.xgboost._train import train

__all__ = ["dmatrix", "predict", "train"]
