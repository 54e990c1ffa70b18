// Requantizes one int32 accumulator to int8 in each clock cycle, as TFLite Micro and CMSIS-NN do.
// With TIES_UP defined it has a common bug: the shift rounds a negative tie up, not away from zero.
`timescale 1ns / 1ps
module requantize (
    input clock,
    input signed [31:0] accumulator,
    input signed [31:0] multiplier,
    input [4:0] shift,  // to the right
    input signed [7:0] offset,
    input signed [7:0] min_bound,
    input signed [7:0] max_bound,
    output reg signed [7:0] result
);
    wire signed [63:0] product = accumulator * multiplier;
    wire signed [63:0] high = (product + (64'sd1 <<< 30)) >>> 31;
    wire signed [63:0] half = (64'sd1 <<< shift) >>> 1;
`ifdef TIES_UP
    wire signed [63:0] shifted = (high + half) >>> shift;
`else
    wire signed [63:0] shifted = high < 0 ? -((half - high) >>> shift) : (high + half) >>> shift;
`endif
    wire signed [63:0] moved = shifted + offset;

    always @(posedge clock) result <= moved < min_bound ? min_bound : moved > max_bound ? max_bound : moved[7:0];
endmodule
