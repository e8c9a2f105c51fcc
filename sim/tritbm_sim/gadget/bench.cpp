// Powers up a gadget beside a flash that holds flash.bin, and plays it the int32s of sound.bin.
//
// Usage: simulation CLOCK_HZ BAUD MORE_SAMPLES
// Each line of output is an event, the samples played so far, and a value.

#include <fstream>

#include "Vcore.h"
#include "parts.h"

template <typename Value>
std::vector<Value> read_all(const char* name) {
  std::ifstream file(name, std::ios::binary | std::ios::ate);
  std::vector<Value> values(file.tellg() / sizeof(Value));
  file.seekg(0).read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

int main(int, char** argv) {
  const double clock_hz = std::atof(argv[1]);
  Flash flash(read_all<uint8_t>("flash.bin"), clock_hz);
  Microphone microphone(read_all<int32_t>("sound.bin"), clock_hz);
  Terminal terminal(clock_hz / std::atof(argv[2]));
  const long last = microphone.length() + std::atol(argv[3]);
  const auto report = [&](const char* event, int value) {
    std::printf("@%s %ld %d\n", event, microphone.played(), value);
    std::fflush(stdout);
  };

  Vcore pins;
  bool is_lit = false;
  long reported = microphone.played();
  for (long cycle = 0; microphone.played() <= last; ++cycle) {
    pins.crystal = 0;
    pins.eval();
    pins.crystal = 1;
    pins.eval();
    pins.flash_miso =
        flash.step(cycle, pins.flash_cs, pins.flash_clk, pins.flash_mosi, pins.flash_hold);
    pins.microphone_sd = microphone.step(cycle, pins.microphone_sck, pins.microphone_ws);
    if (const int byte = terminal.step(cycle, pins.tx); byte >= 0) report("byte", byte);
    if (pins.led != is_lit) report("led", is_lit = pins.led);
    if (cycle % (1 << 20) == (1 << 20) - 1) {
      if (microphone.played() == reported) refuse("the microphone's clock has stopped");
      reported = microphone.played();
      report("played", 0);
    }
  }
  report("done", 0);
}
