import math
import os
from pathlib import Path

from xgboost.core import XGBoostError

import xgboost as xgb
from headrace._errors import DataError, UsageError

type Model = xgb.Booster | xgb.XGBModel | str | os.PathLike[str]


def own_copy(model: Model) -> xgb.Booster:
    """A booster that may be changed without the caller's being affected."""
    if isinstance(model, xgb.XGBModel):
        if model.missing is not None and not math.isnan(model.missing):
            raise UsageError(f"the model takes {model.missing} for missing, but Headrace only null")
        model = model.get_booster()
    if isinstance(model, xgb.Booster):
        return model.copy()
    if not isinstance(model, str | os.PathLike):
        raise UsageError(f"the model must be a Booster or a path, not a {type(model).__name__}")
    try:
        saved = Path(model).expanduser().read_bytes()
    except OSError as error:
        raise DataError(f"{model}: {error.strerror}") from error
    refusal = DataError(f"{model}: not a whole XGBoost model in JSON or UBJSON")
    if not saved:  # XGBoost aborts the process on an empty buffer.
        raise refusal
    try:
        return xgb.Booster(model_file=bytearray(saved))
    except (XGBoostError, UnicodeDecodeError) as error:
        raise refusal from error
