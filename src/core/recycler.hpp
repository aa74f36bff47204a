#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "headrace/device.hpp"

namespace headrace {

/// Lends an object that is slow to make, such as pinned memory or a stream, and keeps it for the
/// next borrower on that device. Those kept are never destroyed: CUDA may shut down first.
template <class T>
std::shared_ptr<T> borrow(Device device) {
  struct Shelf {
    std::mutex mutex;
    std::map<int, std::vector<T*>> idle;
  };
  static auto* const shelf = new Shelf;

  T* item = nullptr;
  {
    std::scoped_lock const lock{shelf->mutex};
    if (auto& idle = shelf->idle[device.ordinal()]; !idle.empty()) {
      item = idle.back();
      idle.pop_back();
    }
  }
  return {item != nullptr ? item : new T, [device](T* returned) {
            std::scoped_lock const lock{shelf->mutex};
            shelf->idle[device.ordinal()].push_back(returned);
          }};
}

}  // namespace headrace
