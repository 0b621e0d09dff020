// Waits for a programmed number of cycles, and then rings until it is stopped.
module timer #(parameter int WIDTH = 8) (
  input  logic clk, rst,
  input  logic [1:0] command,
  input  logic [WIDTH-1:0] limit,
  output logic ringing,
  output logic [1:0] phase
);
  typedef enum logic [1:0] {STOPPED, COUNTING, PAUSED, RINGING} state_t;
  state_t state;
  logic [WIDTH-1:0] count;

  always_ff @(posedge clk)
    if (rst) begin
      state <= STOPPED;
      count <= '0;
    end else unique case (state)
      STOPPED: if (command == 2'd1) begin state <= COUNTING; count <= '0; end
      COUNTING: begin
        count <= count + 1'b1;
        if (count == limit) state <= RINGING;
        else if (command == 2'd2) state <= PAUSED;
      end
      PAUSED: case (command) 2'd1: state <= COUNTING; 2'd3: state <= STOPPED; default: ; endcase
      RINGING: if (command == 2'd3) state <= STOPPED;
    endcase

  assign ringing = state == RINGING;
  assign phase = state == COUNTING ? 2'd2 : {1'b0, state == PAUSED};
endmodule
