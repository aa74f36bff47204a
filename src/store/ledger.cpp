#include "store/ledger.hpp"

#include <pthread.h>

namespace headrace {
namespace {

void after_fork() {
  ++ledger().generation;
  ledger().mutex.unlock();
}

Ledger* open_ledger() {
  pthread_atfork([] { ledger().mutex.lock(); }, after_fork,
                 [] {
                   ledger().moves_under_way = 0;
                   after_fork();
                 });
  return new Ledger;
}

}  // namespace

std::shared_ptr<void> Account::charge(std::int64_t bytes, std::int64_t ceiling) {
  auto before = bytes_.load();
  do {
    if (bytes > ceiling - before) return nullptr;
  } while (!bytes_.compare_exchange_weak(before, before + bytes));
  return {this, [bytes](Account* account) { account->bytes_ -= bytes; }};
}

Ledger& ledger() {
  // Never destroyed, since datasets may outlive static objects.
  static auto* const only = open_ledger();
  return *only;
}

}  // namespace headrace
