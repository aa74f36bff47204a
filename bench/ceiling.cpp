// Prints the seconds that it takes to move files from the page cache to the GPU and do nothing
// with them: the median of five runs, for the best of several slot sizes.

#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t mebibyte = 1 << 20;
constexpr std::size_t ring_bytes = 8 * mebibyte;

struct Piece {
  int file;
  off_t offset;
  std::size_t bytes;
};

void must(bool succeeded, char const* step) {
  if (succeeded) return;
  std::cerr << "ceiling: could not " << step << '\n';
  std::_Exit(EXIT_FAILURE);
}

class Reader {
 public:
  Reader() {
    must(cudaMallocHost(&pinned_, ring_bytes) == cudaSuccess, "pin memory");
    must(cudaMalloc(&gpu_, ring_bytes) == cudaSuccess, "allocate");
    cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking);
    for (auto& event : copied_) cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  }

  void move(std::span<Piece const> pieces, std::atomic<std::size_t>& next,
            std::size_t slot_bytes) const {
    std::size_t slot = 0;
    for (auto i = next++; i < pieces.size(); i = next++, slot = (slot + 1) % copied_.size()) {
      auto const [file, offset, bytes] = pieces[i];
      auto* staged = static_cast<char*>(pinned_) + slot * slot_bytes;
      cudaEventSynchronize(copied_[slot]);
      must(pread(file, staged, bytes, offset) == static_cast<ssize_t>(bytes), "read");
      cudaMemcpyAsync(gpu_, staged, bytes, cudaMemcpyHostToDevice, stream_);
      cudaEventRecord(copied_[slot], stream_);
    }
    must(cudaStreamSynchronize(stream_) == cudaSuccess, "copy");
  }

 private:
  void* pinned_ = nullptr;
  void* gpu_ = nullptr;
  cudaStream_t stream_ = nullptr;
  std::array<cudaEvent_t, 2> copied_{};
};

double median_seconds(std::span<int const> files, std::span<Reader const> readers,
                      std::size_t slot_bytes) {
  std::vector<Piece> pieces;
  for (auto const file : files) {
    auto const size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
    for (std::size_t at = 0; at < size; at += slot_bytes) {
      pieces.push_back({file, static_cast<off_t>(at), std::min(slot_bytes, size - at)});
    }
  }
  std::array<double, 5> runs{};
  for (auto& seconds : runs) {
    auto const start = std::chrono::steady_clock::now();
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> threads;
    for (auto const& reader : readers)
      threads.emplace_back([&] { reader.move(pieces, next, slot_bytes); });
    threads.clear();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(runs);
  return runs[runs.size() / 2];
}

}  // namespace

/// ceiling THREADS FILE...
int main(int argc, char** argv) {
  must(argc > 2, "find THREADS FILE... among the arguments");
  std::vector<Reader> const readers(std::strtoul(argv[1], nullptr, 10));
  std::vector<int> files;
  for (char const* path : std::span{argv + 2, argv + argc}) {
    must(files.emplace_back(open(path, O_RDONLY)) >= 0, "open a file");
  }
  auto best = std::numeric_limits<double>::infinity();
  for (auto const slot_bytes : {mebibyte, 2 * mebibyte, 4 * mebibyte}) {
    best = std::min(best, median_seconds(files, readers, slot_bytes));
  }
  std::cout << best << '\n';
}
