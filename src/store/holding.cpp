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

std::shared_ptr<Spilled> Holding::reserve_on_disk(std::int64_t bytes, Ceilings const& ceilings) {
  auto const folder = prepare_spill_folder(ceilings);
  std::shared_ptr<SpillFile> file;
  {
    std::scoped_lock const lock{ledger().mutex};
    file = file_.lock();
  }
  if (!file || file->is_shared() || file->folder() != folder) {
    file = std::make_shared<SpillFile>(folder);
    std::scoped_lock const lock{ledger().mutex};
    file_ = file;
  }
  return std::make_shared<Spilled>(std::move(file), bytes, ceilings);
}

}  // namespace headrace
