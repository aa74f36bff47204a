// to_matrix DEVICE PATH...

#include <exception>
#include <headrace/headrace.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 3) throw headrace::UsageError{"usage: to_matrix DEVICE PATH..."};
  headrace::Report report;
  headrace::Options options;
  options.device = headrace::Device::named(argv[1]);
  options.report = &report;

  auto const data = headrace::scan({argv + 2, argv + argc});
  auto const matrix = data.to_matrix(data.column_names(), headrace::float32, options);

  std::cout << matrix.shape[0] << " x " << matrix.shape[1] << " on " << report.device << '\n';
  for (auto const& stage : report.stages)
    std::cout << stage.name << ": " << stage.seconds << " s\n";
} catch (std::exception const& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
