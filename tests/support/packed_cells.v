// Models of the cells that nextpnr's packers make, and for which Yosys has none.

module DCCA (input CLKI, output CLKO);
  assign CLKO = CLKI;
endmodule

// It takes a LUT RAM's write address and data in, on the pins that nextpnr's delays name.
module TRELLIS_RAMW (
    input A0, B0, C0, D0, A1, B1, C1, D1,
    output WADO0, WADO1, WADO2, WADO3, WDO0, WDO1, WDO2, WDO3
);
  assign {WADO0, WADO1, WADO2, WADO3} = {D0, B0, C0, A0};
  assign {WDO0, WDO1, WDO2, WDO3} = {C1, A1, D1, B1};
endmodule

// Gowin's adder is a LUT that says whether to pass the carry on. If not, its first four rows make one.
module PACKED_ALU (input I0, I1, I2, I3, CIN, output SUM, COUT);
  parameter [15:0] ROWS = 0;
  wire passes = ROWS[{I3, I2, I1, I0}];
  assign SUM = passes ^ CIN;
  assign COUT = passes ? CIN : ROWS[{2'b00, I1, I0}];
endmodule
