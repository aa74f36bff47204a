#pragma once

// Which blocks give way. Pages go first, then datasets and last results, each the longest unused
// first. Memory that is lent stays, so any of these may do less than it is asked to.

#include <cstdint>

#include "headrace/options.hpp"
#include "store/ceilings.hpp"

namespace headrace::store {

/// What the driver or the system has left.
std::int64_t free_bytes(Device device);

/// What could be freed on a device beyond that, but for pages.
std::int64_t idle_bytes(Device device);

/// Until the Store's count on the device is at most `ceiling`. What cannot be written stays: it is
/// no fault of the call that asks.
void shrink(Device device, std::int64_t ceiling, Options const& options);

/// Until so much is free on the device.
void make_room(Device device, std::int64_t bytes, Options const& options);

/// Makes room under the ceiling at the cost of datasets that nobody reads any more.
void displace_stale(Device device, std::int64_t bytes, std::int64_t ceiling,
                    Ceilings const& ceilings);

/// For an allocation that has failed.
bool relieve(Device device, std::int64_t bytes);

/// Tells a thread that finds nothing idle that memory is about to be free.
class MoveUnderWay {
 public:
  MoveUnderWay();
  MoveUnderWay(MoveUnderWay const&) = delete;
  MoveUnderWay& operator=(MoveUnderWay const&) = delete;
  ~MoveUnderWay();
};

}  // namespace headrace::store
