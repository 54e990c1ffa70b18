// Narrows int32 to int8 with saturation, for the 2 x 17 values in x.hex, and dumps the results to actual.hex.
module bench;
    reg signed [31:0] x[0:33];
    reg signed [7:0] y[0:33];
    integer i;

    initial begin
        $readmemh("x.hex", x);
        for (i = 0; i < 34; i = i + 1) y[i] = x[i] > 127 ? 127 : x[i] < -128 ? -128 : x[i][7:0];
        $writememh("actual.hex", y);
    end
endmodule
