// What any core's probes show. The twin of scoreboard/probes.py.
#pragma once

#include "moment.h"

class ProbeChecker {
  public:
    int64_t layer;
    const Wire strobe;
    int64_t sample = 0;

    ProbeChecker(const Probes& probes, const Wires& wires)
        : layer(probes.layer), strobe(wires[probes.groups.at(0).at(0)]) {}
    virtual ~ProbeChecker() = default;
    virtual void check(int64_t arrived) = 0;

  protected:
    void refuse_stray_strobe(int64_t arrived) const {
        if (sample >= arrived) expect("STRAY_STROBE", strobe, 0, {sample, layer});
    }
};

template <class Value>
class UnitsChecker : public ProbeChecker {
  public:
    UnitsChecker(const Probes& probes, const Wires& wires, const char* kind, int64_t units,
                 const std::vector<Value>& expected)
        : ProbeChecker(probes, wires), kind_(kind), units_(units), expected_(expected),
          wires_(wires[probes.groups.at(1)]) {}

    void check(int64_t arrived) override {
        if (!*strobe) return;
        refuse_stray_strobe(arrived);
        for (auto wire = wires_.begin(); wire != wires_.end() && unit_ < units_; ++wire, ++unit_)
            expect(kind_, *wire, expected_[sample * units_ + unit_], {sample, layer, unit_});
        if (unit_ == units_) ++sample, unit_ = 0;
    }

  private:
    const char* kind_;
    const int64_t units_;
    const std::vector<Value>& expected_;
    const std::vector<Wire> wires_;
    int64_t unit_ = 0;
};
