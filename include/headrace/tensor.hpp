#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "headrace/device.hpp"

namespace headrace {

enum class NumberKind : std::uint8_t { signed_integer, unsigned_integer, floating };

struct DType {
  NumberKind kind = NumberKind::floating;
  int bytes = 4;

  friend constexpr bool operator==(DType, DType) = default;
};

inline constexpr DType float32{.kind = NumberKind::floating, .bytes = 4};
inline constexpr DType float64{.kind = NumberKind::floating, .bytes = 8};

/// A row-major array whose values are ready: no stream has work pending on it.
/// Copies share the memory. When the last one goes, work queued on the GPU is waited for first.
struct Tensor {
  std::shared_ptr<void> data;
  std::vector<std::int64_t> shape;
  DType dtype;
  Device device;

  [[nodiscard]] std::int64_t bytes() const;
  /// A copy from the GPU, or the tensor itself.
  [[nodiscard]] Tensor to_host() const;
};

}  // namespace headrace
