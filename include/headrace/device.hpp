#pragma once

#include <string>
#include <string_view>

namespace headrace {

/// Where data lives and where it is decoded: the CPU or one GPU.
class Device {
 public:
  /// The CPU.
  constexpr Device() = default;

  /// Takes "cpu", "cuda", "cuda:N" or "auto". "auto" is the CPU only where there is no GPU:
  /// one that is present but unusable is a DeviceError.
  static Device named(std::string_view name);

  [[nodiscard]] constexpr bool is_cuda() const { return ordinal_ >= 0; }
  [[nodiscard]] constexpr int ordinal() const { return ordinal_; }
  [[nodiscard]] std::string name() const;

  friend constexpr bool operator==(Device, Device) = default;

 private:
  explicit constexpr Device(int ordinal) : ordinal_{ordinal} {}

  int ordinal_ = -1;
};

}  // namespace headrace
