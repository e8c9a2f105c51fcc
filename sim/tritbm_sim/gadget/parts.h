// The parts around a gadget's FPGA, as their data sheets describe them. Each sees only pins, once
// a cycle, and stops the simulation if it is driven in a way that a real one would not stand.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

[[noreturn]] inline void refuse(const char* cause) {
  std::printf("@refused %s\n", cause);
  std::exit(0);
}

// A W25Q-series SPI flash in mode 0, in the deep sleep in which an iCE40 leaves it.
class Flash {
 public:
  Flash(std::vector<uint8_t> content, double clock_hz)
      : content_(std::move(content)), waking_cycles_(3e-6 * clock_hz) {}

  // Gives the level of MISO.
  bool step(long cycle, bool cs, bool clk, bool mosi, bool hold) {
    if (cs != cs_ && (clk || clk_)) refuse("the flash's CS moved while its clock was high");
    if (cs && !cs_) {
      if (bits_ == 8 && (taken_ & 0xFF) == 0xAB) awake_from_ = cycle + waking_cycles_;
      bits_ = 0;
    }
    if (!cs && cs_) is_awake_ = awake_from_ >= 0 && cycle >= awake_from_;
    if (!cs && hold && clk && !clk_) {
      if (mosi != mosi_) refuse("the flash's MOSI moved as its clock rose");
      if (bits_++ < 32) taken_ = taken_ << 1 | mosi;
    }
    if (!cs && !clk && clk_ && is_awake_ && bits_ >= 32 && taken_ >> 24 == 0x03) {
      const size_t bit = 8 * size_t{taken_ & 0xFFFFFF} + (bits_ - 32);
      miso_ = bit / 8 >= content_.size() || (content_[bit / 8] << bit % 8 & 0x80);
    }
    cs_ = cs, clk_ = clk, mosi_ = mosi;
    return cs || miso_;
  }

 private:
  const std::vector<uint8_t> content_;
  const double waking_cycles_;
  double awake_from_ = -1;
  bool cs_ = true, clk_ = false, mosi_ = false, miso_ = true, is_awake_ = false;
  long bits_ = 0;
  uint32_t taken_ = 0;
};

// A 24-bit I2S microphone on the left channel. It gives noise while it starts, which takes 2^18
// cycles of SCK, and whenever its output would float.
class Microphone {
 public:
  Microphone(std::vector<int32_t> words, double clock_hz)
      : words_(std::move(words)), clock_hz_(clock_hz) {}

  // The words that have begun since it started. It is negative until then.
  long played() const { return frames_ - kStartingFrames; }
  long length() const { return words_.size(); }

  // Gives the level of SD.
  bool step(long cycle, bool sck, bool ws) {
    if (sck && !sck_) {
      if (ws != ws_) refuse("the microphone's WS moved as its SCK rose");
      ++bits_;
      if (ws != latched_ws_) begin_channel(cycle, ws);
    }
    if (!sck && sck_) {
      noise_ = noise_ * 1664525 + 1013904223;
      const bool drives = !latched_ws_ && bits_ < 24 && played() > 0;
      const int32_t word = played() > 0 && played() <= length() ? words_[played() - 1] : 0;
      sd_ = drives ? word >> (23 - bits_) & 1 : noise_ >> 31;
    }
    sck_ = sck, ws_ = ws;
    return sd_;
  }

 private:
  static constexpr long kStartingFrames = (1 << 18) / 64;

  void begin_channel(long cycle, bool ws) {
    if (frames_ && bits_ != 32) refuse("a channel of I2S did not have 32 cycles of SCK");
    latched_ws_ = ws;
    bits_ = 0;
    if (ws) return;
    const double rate = clock_hz_ / (cycle - frame_began_);
    if (frames_++ && (rate < 7800 || rate > 18750)) refuse("the microphone's rate is out of range");
    frame_began_ = cycle;
  }

  const std::vector<int32_t> words_;
  const double clock_hz_;
  bool sck_ = false, ws_ = true, latched_ws_ = true, sd_ = false;
  long bits_ = 0, frames_ = 0, frame_began_ = 0;
  uint32_t noise_ = 1;
};

// A serial port that reads 8 bits, with no parity, by its own clock.
class Terminal {
 public:
  explicit Terminal(double cycles_per_bit) : cycles_per_bit_(cycles_per_bit) {}

  bool is_idle() const { return began_ < 0; }

  // Gives a byte at its stop bit, and otherwise -1.
  int step(long cycle, bool line) {
    if (is_idle()) {
      if (!line) began_ = cycle, bit_ = 0;
      return -1;
    }
    if (cycle - began_ < (bit_ + 0.5) * cycles_per_bit_) return -1;
    if (bit_++ < 9) {
      byte_ = byte_ >> 1 | line << 7;
      return -1;
    }
    if (!line) refuse("a byte on the serial port had no stop bit");
    began_ = -1;
    return byte_;
  }

 private:
  const double cycles_per_bit_;
  long began_ = -1;
  int bit_ = 0;
  uint8_t byte_ = 0;
};
