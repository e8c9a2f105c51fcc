// The twin of the Python package `scoreboard`, where each class is explained.
#pragma once

#include <memory>

#include "lanes.h"
#include "ports.h"
#include "traces.h"

inline ProbeChecker* checker_for(const Probes& probes, const Job& job, const Script& script,
                                 const Wires& wires) {
    if (!script.traces.empty()) return new TraceChecker(probes, wires, script);
    const LayerPlan& plan = job.layers.at(probes.layer);
    const LayerScript& expected = script.layers.at(probes.layer);
    if (probes.stage == "lanes" || probes.stage == "counts")
        return new LanesChecker(probes, wires, plan, expected, script.change_at);
    if (probes.stage == "scaled")
        return new UnitsChecker(probes, wires, "SCALED", plan.units, expected.scaled);
    if (probes.stage == "output")
        return new UnitsChecker(probes, wires, "OUTPUT", plan.units, expected.outputs);
    throw std::runtime_error("nothing checks the probes of the stage " + probes.stage);
}

class Scoreboard {
  public:
    int64_t cycle = 0;

    Scoreboard(const Job& job, const Script& script, const Wires& wires)
        : cut_(script.cut), changes_(script.change_at > 0), weights_ready_(wires["w_axis_tready"]),
          ports_(job, script, wires) {
        for (const Probes& probes : job.probes)
            probes_.emplace_back(checker_for(probes, job, script, wires));
    }

    bool finished() const { return ports_.settled() || cycle == cut_; }

    std::optional<Receipt> check() {
        const int64_t arrived = ports_.check_inputs(cycle);
        for (const auto& checker : probes_) checker->check(arrived);
        if (changes_ && probes_.back()->sample < arrived)
            expect("OVERWRITE", weights_ready_, 0, {probes_.back()->sample});
        std::optional<Receipt> receipt = ports_.check_output(cycle);
        if (receipt) check_all_was_seen();
        ++cycle;
        return receipt;
    }

  private:
    void check_all_was_seen() const {
        for (const auto& checker : probes_)
            if (checker->sample < ports_.answers())
                throw Mismatch{"MISSED_STROBE", checker->strobe.name, 1, 0,
                               {checker->sample, checker->layer}};
    }

    const int64_t cut_;
    const bool changes_;
    const Wire weights_ready_;
    PortsChecker ports_;
    std::vector<std::unique_ptr<ProbeChecker>> probes_;
};
