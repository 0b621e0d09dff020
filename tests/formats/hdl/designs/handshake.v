// Asks for the bus, sends one word, and tries again after an error.
module handshake (
  input clk,
  input rst_n,
  input go,
  input ack,
  input err,
  output req,
  output busy,
  output done
);
  localparam IDLE = 3'd0, REQUEST = 3'd1, SEND = 3'd2, RETRY = 3'd3, FINISH = 3'd4, DEBUG = 3'd5;
  reg [2:0] state, next;

  always @(posedge clk or negedge rst_n)
    if (!rst_n) state <= IDLE;
    else state <= next;

  always @* begin
    next = state;
    case (state)
      IDLE: if (go && !ack) next = REQUEST;
      REQUEST, RETRY: if (ack) next = SEND;
      SEND: if (err) next = RETRY; else if (!ack) next = FINISH;
      FINISH: next = IDLE;
      DEBUG: if (go) next = SEND;
      default: next = IDLE;
    endcase
  end

  assign req = state == REQUEST || state == RETRY;
  assign busy = state != IDLE;
  assign done = state == FINISH && !err;
endmodule
