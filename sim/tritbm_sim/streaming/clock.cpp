// Clocks player.v until it finishes.
#include "Vcore.h"

int main() {
    Vcore player;
    while (!Verilated::gotFinish()) {
        player.clk = !player.clk;
        player.eval();
    }
}
