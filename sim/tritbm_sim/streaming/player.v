// Plays steps.hex through a streaming core. players.py defines the macros, and episodes.py explains
// the actions.
module tritbm__player (input clk);
  localparam DATA_BITS = 8 * `IN_BYTES;

  reg [3:0] action = `RESET, next_action;
  reg [DATA_BITS+`IN_BYTES+31:0] value = 0, next_value;
  reg [63:0] cycle = 0, waited = 1, answers = 0, stalled_until = 0;
  reg [15:0] noise = 1;
  reg stalls = 0;
  integer steps = 0, fields;

  wire rst = action == `RESET;
  wire row_taken, weight_taken, overrun, bad_row;
  wire [8*`OUT_BYTES-1:0] tdata;
  wire [`OUT_BYTES-1:0] tkeep;
  wire tlast, tuser, tvalid;
  wire tready = !stalls || (cycle >= stalled_until && noise[1:0] != 0);

  `TOP dut (
      .clk(clk), .rst(rst), .overrun(overrun), .bad_row(bad_row),
`ifdef LOADS_WEIGHTS
      .w_axis_tdata(value[7:0]), .w_axis_tlast(value[8]), .w_axis_tvalid(action == `WEIGHT),
      .w_axis_tready(weight_taken),
`endif
      .s_axis_tdata(value[0 +: DATA_BITS]), .s_axis_tkeep(value[DATA_BITS +: `IN_BYTES]),
      .s_axis_tlast(value[DATA_BITS+`IN_BYTES]),
      .s_axis_tvalid(action == `BEAT || action == `PULSE), .s_axis_tready(row_taken),
      .m_axis_tdata(tdata), .m_axis_tkeep(tkeep), .m_axis_tlast(tlast), .m_axis_tuser(tuser),
      .m_axis_tvalid(tvalid), .m_axis_tready(tready)
  );

  wire done = action == `BEAT ? row_taken === 1'b1
            : action == `WEIGHT ? weight_taken === 1'b1
            : action == `IDLE ? waited >= value[31:0]
            : action == `AWAIT ? answers >= value[31:0] : 1'b1;

  always @(posedge clk) begin
    if (steps == 0) steps = $fopen("steps.hex", "r");
    cycle <= cycle + 1;
    waited <= done ? 1 : waited + 1;
    noise <= noise >> 1 ^ (noise[0] ? `NOISE_TAPS : 0);

    if (!rst && dut.`CORE.s_axis_tvalid !== 1'b0 && dut.`CORE.s_axis_tready !== 1'b0)
      $display("%swindow %h %h %h", `MARKER, dut.`CORE.s_axis_tdata, dut.`CORE.s_axis_tkeep,
               dut.`CORE.s_axis_tlast);
    if (!rst && tvalid !== 1'b0 && tready) begin
      $display("%sanswer %h %h %h %h", `MARKER, tdata, tkeep, tlast, tuser);
      answers <= answers + tlast;
    end
    if (rst) {answers, stalls} <= 0;
    if (action == `STALL) {stalls, stalled_until} <= {1'b1, cycle + value[31:0]};
    if (action == `REPORT) $display("%sreport %0d %b %b", `MARKER, cycle, overrun, bad_row);
    if (action != `IDLE && waited > `PATIENCE) $display("%shung", `MARKER);
    if (action == `FINISH || (action != `IDLE && waited > `PATIENCE)) $finish;
    if (cycle[11:0] == 0) begin
      $display("%salive", `MARKER);
      $fflush;
    end
    if (done) begin
      fields = $fscanf(steps, "%h %h", next_action, next_value);
      {action, value} <= {fields == 2 ? next_action : 4'd0, next_value};
    end
  end
endmodule

`ifndef VERILATOR
module tritbm__clock;
  reg clk = 0;
  always #5 clk = ~clk;
  tritbm__player player (clk);
endmodule
`endif
