#include "pipeline/derived_plan.hpp"

#include <utility>

namespace headrace {
namespace {

class DerivedLoad final : public Load {
 public:
  DerivedLoad(std::unique_ptr<Load> load, Derive const& derive, std::size_t fragment, Run& run)
      : load_{std::move(load)}, derive_{&derive}, fragment_{fragment}, run_{&run} {}

  [[nodiscard]] int task_count() const override { return load_->task_count(); }
  void run_task(int task) override { load_->run_task(task); }
  void finish() override { load_->finish(); }
  std::shared_ptr<Piece const> take() override {
    return (*derive_)(load_->take(), fragment_, *run_);
  }

 private:
  std::unique_ptr<Load> load_;
  Derive const* derive_;
  std::size_t fragment_;
  Run* run_;
};

class DerivedPlan final : public Plan {
 public:
  DerivedPlan(std::unique_ptr<Plan const> plan, std::vector<Derivation> const& derivations,
              Derive derive)
      : plan_{std::move(plan)}, derive_{std::move(derive)} {
    for (auto const& derivation : derivations) {
      origins_.push_back(derivation.from);
      fragments_.push_back(derivation.fragment);
    }
  }

  [[nodiscard]] std::vector<Fragment> const& fragments() const override { return fragments_; }
  [[nodiscard]] std::vector<Route> routes() const override { return plan_->routes(); }

  std::unique_ptr<Load> load(std::size_t fragment, Run& run) const override {
    auto load = plan_->load(origins_[fragment], run);
    if (!derive_) return load;
    return std::make_unique<DerivedLoad>(std::move(load), derive_, fragment, run);
  }

 private:
  std::unique_ptr<Plan const> plan_;
  Derive derive_;
  std::vector<std::size_t> origins_;
  std::vector<Fragment> fragments_;
};

}  // namespace

std::unique_ptr<Plan const> derive_plan(std::unique_ptr<Plan const> plan,
                                        std::vector<Derivation> const& derivations, Derive derive) {
  return std::make_unique<DerivedPlan>(std::move(plan), derivations, std::move(derive));
}

std::vector<std::int64_t> fragment_starts(Plan const& plan) {
  std::vector<std::int64_t> starts{0};
  for (auto const& fragment : plan.fragments()) starts.push_back(starts.back() + fragment.rows);
  return starts;
}

}  // namespace headrace
