// What a shared core's probes show. The twin of scoreboard/traces.py.
#pragma once

#include "probes.h"

class TraceChecker : public ProbeChecker {
  public:
    TraceChecker(const Probes& probes, const Wires& wires, const Script& script)
        : ProbeChecker(probes, wires), kind_(probes.stage == "count" ? "COUNT" : "OUTPUT"),
          wires_(wires[probes.groups.at(1)]), input_(wires, "s_axis"), wrong_(script.wrong) {
        for (const TraceScript& trace : script.traces)
            for (int64_t n = 0; trace.stage == probes.stage && n < trace.samples; ++n)
                samples_.push_back({&trace, trace.values.data() + n * trace.indices.size()});
    }

    void check(int64_t) override {
        if (cycle_ == NONE) expect("STRAY_STROBE", strobe, 0, {sample});
        else follow(++cycle_);
        if (input_.transfers() && *input_.last && cycle_ == NONE) cycle_ = event_ = 0;
        if (cycle_ == NONE) return;
        const int64_t events = wrong_[sample] ? 0 : samples_[sample].first->cycles.size();
        if (event_ == events) cycle_ = NONE, ++sample;
    }

  private:
    void follow(int64_t cycle) {
        const auto [trace, values] = samples_[sample];
        const bool due = cycle == trace->cycles[event_];
        layer = trace->layers[event_];
        if (*strobe != due) expect("STROBE_TIMING", strobe, due, {sample, layer});
        if (!due) return;
        const int64_t units = trace->units[event_], first = event_++ * wires_.size();
        for (std::size_t at = 0; at < wires_.size(); ++at) {
            const int64_t index = trace->indices[first + at], value = values[first + at];
            if (index != NONE && *wires_[at] != value)
                expect(kind_, wires_[at], value, {sample, layer, index % units, {}, index / units});
        }
    }

    const char* kind_;
    const std::vector<Wire> wires_;
    const Stream input_;
    const Bytes& wrong_;
    std::vector<std::pair<const TraceScript*, const int64_t*>> samples_;
    int64_t cycle_ = NONE, event_ = 0;
};
