// Reads job.bin, which verilator.py writes: arrays, each after its size in bytes.
// The structures follow script.py, where their fields are explained.
#pragma once

#include <cstdint>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

using std::int64_t;
using Bytes = std::vector<std::uint8_t>;
using Numbers = std::vector<int64_t>;
using Names = std::vector<std::string>;

class Reader {
  public:
    explicit Reader(const char* path) : file_(path, std::ios::binary) {
        file_.exceptions(std::ios::failbit | std::ios::badbit);
    }

    template <class T>
    std::vector<T> array() {
        int64_t bytes;
        file_.read(reinterpret_cast<char*>(&bytes), sizeof bytes);
        std::vector<T> values(bytes / sizeof(T));
        file_.read(reinterpret_cast<char*>(values.data()), bytes);
        return values;
    }

    template <class... Fields>
    void numbers(Fields&... fields) {
        const Numbers values = array<int64_t>();
        std::size_t next = 0;
        ((fields = values.at(next++)), ...);
    }

    Names names() {
        const std::vector<char> text = array<char>();
        std::istringstream words(std::string(text.begin(), text.end()));
        return {std::istream_iterator<std::string>(words), {}};
    }

  private:
    std::ifstream file_;
};

struct LayerPlan {
    int64_t inputs, units;
    std::vector<std::int16_t> codes;

    explicit LayerPlan(Reader& in) {
        in.numbers(inputs, units);
        codes = in.array<std::int16_t>();
    }
};

// `groups` are the wires' names, in the order of `by_key`, with the strobe first.
struct Probes {
    std::string stage;
    int64_t layer;
    std::vector<Names> groups;

    explicit Probes(Reader& in) : stage(in.names().at(0)) {
        int64_t count;
        in.numbers(layer, count);
        while (count--) groups.push_back(in.names());
    }
};

struct Job {
    std::string top;
    Names wires;
    Numbers widths;
    Bytes is_signed;
    int64_t episodes, verdict_cycles, outputs, unit_bytes;
    std::vector<LayerPlan> layers;
    std::vector<Probes> probes;

    explicit Job(Reader& in) {
        top = in.names().at(0);
        wires = in.names();
        widths = in.array<int64_t>();
        is_signed = in.array<std::uint8_t>();
        int64_t layer_count, probe_count;
        in.numbers(layer_count, probe_count, episodes, verdict_cycles, outputs, unit_bytes);
        while (layer_count--) layers.emplace_back(in);
        while (probe_count--) probes.emplace_back(in);
    }
};

// `keep` is packed as on the port, eight bits to a byte.
struct Beats {
    Bytes data, keep, last;
    int64_t size = 0, width = 0, keep_bytes = 0;

    void read(Reader& in) {
        for (Bytes* part : {&data, &keep, &last}) *part = in.array<std::uint8_t>();
        size = last.size();
        if (size) width = data.size() / size, keep_bytes = keep.size() / size;
    }

    bool kept(int64_t beat, int64_t lane) const {
        return keep[beat * keep_bytes + lane / 8] >> lane % 8 & 1;
    }
};

struct LayerScript {
    Bytes inputs;
    Numbers scaled;
    std::vector<std::int32_t> outputs;
    std::vector<std::int16_t> earlier_codes;

    explicit LayerScript(Reader& in)
        : inputs(in.array<std::uint8_t>()),
          scaled(in.array<int64_t>()),
          outputs(in.array<std::int32_t>()),
          earlier_codes(in.array<std::int16_t>()) {}
};

struct TraceScript {
    std::string stage;
    int64_t samples;
    Numbers cycles, layers, units, indices, values;

    explicit TraceScript(Reader& in) : stage(in.names().at(0)) {
        in.numbers(samples);
        for (Numbers* part : {&cycles, &layers, &units, &indices, &values})
            *part = in.array<int64_t>();
    }
};

struct Script {
    int64_t cut, wary, images, image_gap, latency, change_at;
    Bytes pauses, wrong;
    Numbers first_in, first_out;  // Empty if the episode has stalls.
    Beats sent, weights, answers;
    std::vector<LayerScript> layers;
    std::vector<TraceScript> traces;

    explicit Script(Reader& in) {
        int64_t layer_count, trace_count;
        in.numbers(cut, wary, images, image_gap, latency, change_at, layer_count, trace_count);
        for (Bytes* part : {&pauses, &wrong}) *part = in.array<std::uint8_t>();
        for (Numbers* part : {&first_in, &first_out}) *part = in.array<int64_t>();
        for (Beats* beats : {&sent, &weights, &answers}) beats->read(in);
        while (layer_count--) layers.emplace_back(in);
        while (trace_count--) traces.emplace_back(in);
    }
};
