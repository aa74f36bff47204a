"""A recommender's ranker on one GPU, at any size: python examples/ranker.py 'train_*.pq'"""

import sys

import headrace as hr

PARAMS = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "learning_rate": 0.1,
    "subsample": 0.7,
    "colsample_bytree": 0.5,
    "scale_pos_weight": 8,
    "eval_metric": "aucpr",  # Average precision.
}

if __name__ == "__main__":
    data = hr.scan(sys.argv[1:])
    booster = hr.xgboost.train(
        PARAMS, data, "clicks", 100, drop=["user", "item"], evals=[(data, "train")]
    )
    booster.save_model("ranker.json")
    for stage, seconds in hr.last_report().seconds.items():
        print(f"{stage}: {seconds:.2f} s")
