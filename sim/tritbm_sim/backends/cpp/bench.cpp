// Plays job.bin to a core, and prints a line for each packet, each episode and the first mismatch.
//
//     simulation [EPISODE CYCLE]
//
// With arguments it also prints that episode's frames, from that cycle on.

#include <cstdio>
#include <cstdlib>

#include "driver.h"
#include "scoreboard.h"

using std::to_string;

// Often enough that the slowest core is never taken for a hung one.
constexpr int64_t HEARTBEAT_CYCLES = 4096;

static void say(const std::string& line) { std::printf("tritbm: %s\n", line.c_str()); }

static std::string describe(const Receipt& receipt) {
    std::string text = to_string(receipt.first_in) + " " + to_string(receipt.last_out) + " ";
    for (int byte : receipt.data)
        for (int digit : {byte >> 4, byte & 15}) text += "0123456789abcdef"[digit];
    return text;
}

// JSON, with the fields of Python's `Mismatch`.
static std::string describe(const Mismatch& found, int64_t cycle) {
    const auto known = [](int64_t number) { return number == NONE ? "null" : to_string(number); };
    std::string inputs;
    for (int64_t index : found.place.inputs) inputs += (inputs.empty() ? "" : ",") + to_string(index);
    std::ostringstream text;
    text << R"({"check":")" << found.check << R"(","cycle":)" << cycle
         << R"(,"signal":")" << found.signal << R"(","expected":)" << found.expected
         << R"(,"actual":)" << found.actual << R"(,"sample":)" << known(found.place.sample)
         << R"(,"layer":)" << known(found.place.layer) << R"(,"unit":)" << known(found.place.unit)
         << R"(,"position":)" << known(found.place.position) << R"(,"inputs":[)" << inputs << "]}";
    return text.str();
}

class Bench {
  public:
    explicit Bench(const Job& job)
        : job_(job), wires_(job), clock_(wires_.connect("clk")), reset_(wires_.connect("rst")) {}

    // Returns whether the episode passed.
    bool play(const Script& script, int64_t first_frame) {
        reset_.set(true);
        clock(false);
        clock(true);
        reset_.set(false);
        Driver driver(script, wires_);
        Scoreboard scoreboard(job_, script, wires_);
        try {
            while (!scoreboard.finished())
                step(driver, scoreboard, scoreboard.cycle >= first_frame);
        } catch (const Mismatch& found) {
            say("mismatch " + describe(found, scoreboard.cycle));
            return false;
        }
        say("end " + to_string(scoreboard.cycle));
        return true;
    }

  private:
    void step(Driver& driver, Scoreboard& scoreboard, bool show) {
        driver.drive(scoreboard.cycle);
        clock(false);
        if (show) say_frame();
        driver.observe(scoreboard.cycle);
        if (const auto receipt = scoreboard.check()) say("packet " + describe(*receipt));
        if (scoreboard.cycle % HEARTBEAT_CYCLES == 0) say("alive"), std::fflush(stdout);
        clock(true);
    }

    void clock(bool level) {
        clock_.set(level);
        if (!model::evaluate()) throw std::runtime_error("the Verilog called $finish");
    }

    void say_frame() const {
        std::string line = "frame";
        for (const Wire& wire : frame_) line += " " + wire.bits();
        say(line);
    }

    const Job& job_;
    const Wires wires_;
    const Wire clock_, reset_;
    const std::vector<Wire> frame_ = wires_[job_.wires];
};

int main(int count, char** arguments) try {
    const int64_t shown = count == 3 ? std::atoll(arguments[1]) : NONE;
    Reader reader("job.bin");
    const Job job(reader);
    Bench bench(job);
    for (int64_t episode = 0; episode < job.episodes; ++episode) {
        const int64_t first_frame = episode == shown ? std::atoll(arguments[2]) : INT64_MAX;
        if (!bench.play(Script(reader), first_frame)) return 1;
    }
    return 0;
} catch (const std::exception& problem) {
    std::printf("error: %s\n", problem.what());
    return 2;
}
