// Plays a USB serial bridge to a simulated board: bytes from stdin go to its rx pin bit by bit,
// and what its tx pin sends goes to stdout.
//
// Usage: simulation CYCLES_PER_BIT QUIET_CYCLES
// After QUIET_CYCLES with both wires idle, the clock stops until the host sends again.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "Vcore.h"

namespace {

constexpr int kBitsPerByte = 10;
constexpr long kPowerOnCycles = 100000;

class Bridge {
 public:
  explicit Bridge(long cycles_per_bit) : cycles_per_bit_(cycles_per_bit) {
    board_.tick = board_.rx = board_.rst = 1;
    clock();
    board_.rst = 0;
  }

  void send(unsigned char byte) {
    unsigned bits = 1u << 9 | byte << 1;
    for (int bit = 0; bit < kBitsPerByte; ++bit) hold(bits >> bit & 1);
    quiet_ = 0;
  }

  void idle() { hold(1); }
  long quiet() const { return quiet_; }

 private:
  void hold(bool level) {
    board_.rx = level;
    for (long cycle = 0; cycle < cycles_per_bit_; ++cycle) {
      clock();
      listen();
    }
  }

  void clock() {
    board_.clk = 0;
    board_.eval();
    board_.clk = 1;
    board_.eval();
  }

  void listen() {
    if (elapsed_ == 0 && board_.tx) {
      ++quiet_;
      return;
    }
    quiet_ = 0;
    long bit = elapsed_ / cycles_per_bit_;
    if (elapsed_++ % cycles_per_bit_ != cycles_per_bit_ / 2) return;
    if (bit < kBitsPerByte - 1) {
      heard_ = heard_ >> 1 | board_.tx << 7;
      return;
    }
    elapsed_ = 0;
    if (board_.tx && write(STDOUT_FILENO, &heard_, 1) != 1) std::exit(0);
  }

  Vcore board_;
  const long cycles_per_bit_;
  long quiet_ = 0;
  long elapsed_ = 0;
  unsigned char heard_ = 0;
};

bool host_has_sent() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

}  // namespace

int main(int, char** argv) {
  const long quiet_cycles = std::atol(argv[2]);
  Bridge bridge(std::atol(argv[1]));
  // A board finishes its power-on reset long before a host could open the port.
  while (bridge.quiet() < std::min(quiet_cycles, kPowerOnCycles)) bridge.idle();

  unsigned char bytes[4096];
  for (ssize_t count; (count = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;) {
    for (ssize_t index = 0; index < count; ++index) bridge.send(bytes[index]);
    while (bridge.quiet() < quiet_cycles && !host_has_sent()) {
      for (int bit = 0; bit < kBitsPerByte; ++bit) bridge.idle();
    }
  }
}
