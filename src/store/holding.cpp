#include "store/holding.hpp"

#include <unistd.h>

#include <utility>

#include "memory/relief.hpp"
#include "store/eviction.hpp"
#include "store/ledger.hpp"

namespace headrace {

Holding::Holding(Keeping keeping, Device device, Ceilings ceilings)
    : keeping_{keeping}, device_{device}, ceilings_{std::move(ceilings)}, process_{getpid()} {
  set_relief(store::relieve);
  std::scoped_lock const lock{ledger().mutex};
  ledger().holdings.insert(this);
}

Holding::~Holding() {
  std::scoped_lock const lock{ledger().mutex};
  ledger().holdings.erase(this);
}

bool Holding::is_lost_to_fork() const { return device_.is_cuda() && getpid() != process_; }

}  // namespace headrace
