#pragma once

#include <cstdint>

namespace headrace {

/// While it lives, about one in so many allocations or writes fails, as seeded. 0 for none.
class Faults {
 public:
  struct Rates {
    int allocations = 0;
    int writes = 0;
    int write_error = 0;
  };

  Faults(Rates rates, std::uint64_t seed);
  Faults(Faults const&) = delete;
  Faults& operator=(Faults const&) = delete;
  ~Faults();

  static int injected();
};

}  // namespace headrace
