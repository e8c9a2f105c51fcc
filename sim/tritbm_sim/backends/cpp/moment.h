// What every checker uses. Checks are named as in mismatch.py.
#pragma once

#include "wires.h"

constexpr int64_t NONE = -1;

struct Place {
    int64_t sample = NONE, layer = NONE, unit = NONE;
    Numbers inputs = {};
    int64_t position = NONE;
};

struct Mismatch {
    const char* check;
    std::string signal;
    int64_t expected, actual;
    Place place;
};

inline void expect(const char* check, const Wire& wire, int64_t expected, const Place& place) {
    if (*wire != expected) throw Mismatch{check, wire.name, expected, *wire, place};
}
