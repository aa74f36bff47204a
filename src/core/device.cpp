#include "headrace/device.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "core/cleanup.hpp"
#include "core/cuda.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

bool gpus_are_hidden() {
  char const* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && (visible[0] == '\0' || visible[0] == '-');
}

bool has_gpu_device_file() {
  std::error_code ignored;
  return std::ranges::any_of(
      std::filesystem::directory_iterator{"/dev", ignored}, [](auto const& entry) {
        auto const name = entry.path().filename().string();
        return name.starts_with("nvidia") && std::isdigit(name[sizeof "nvidia" - 1]) != 0;
      });
}

/// The N of "cuda:N".
int parse_ordinal(std::string_view name) {
  constexpr std::string_view prefix = "cuda:";
  int ordinal = -1;
  if (!name.starts_with(prefix) ||
      std::from_chars(name.begin() + prefix.size(), name.end(), ordinal).ptr != name.end() ||
      ordinal < 0) {
    throw UsageError{text("unknown device ", in_quotes(name), ": use auto, cpu, cuda or cuda:N")};
  }
  return ordinal;
}

}  // namespace

Device Device::named(std::string_view name) {
  if (name == "cpu") return {};
  std::optional<int> ordinal;
  if (name != "auto" && name != "cuda") ordinal = parse_ordinal(name);

  auto const census = cuda::take_census();
  if (census.usable_devices == 0) {
    bool const present = !gpus_are_hidden() && (census.driver_found || has_gpu_device_file());
    if (name == "auto" && !present) return {};
    throw DeviceError{text(present ? "a GPU is present but unusable: " : "there is no GPU: ",
                           census.problem, "; choose the device \"cpu\" to work without one")};
  }
  Device const device{ordinal ? *ordinal : cuda::current_device()};
  if (device.ordinal() >= census.usable_devices) {
    throw DeviceError{text("there is no ", name, ": ", census.usable_devices, " GPU(s) visible")};
  }
  cuda::DeviceScope const scope{device};
  cuda::check_kernels_load();
  return device;
}

std::string Device::name() const { return is_cuda() ? text("cuda:", ordinal_) : "cpu"; }

cuda::DeviceScope::DeviceScope(Device device) {
  if (!device.is_cuda()) return;
  if (int const current = current_device(); current != device.ordinal()) previous_ = current;
  set_device(device.ordinal());
}

cuda::DeviceScope::~DeviceScope() {
  if (previous_ >= 0) ignoring_failure([this] { set_device(previous_); });
}

}  // namespace headrace
