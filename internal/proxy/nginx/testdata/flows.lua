-- Plays ten seconds against a worker that serves five requests a millisecond, beside another host's few.
local flows = require("tidegate.flows")

-- Returns how many were refused. `fresh` gives a millisecond's new clients, who come back after each response if they `wait`.
local function play(start, fresh, wait)
  local queue, refused, returning = flows.new(), 0, 0
  for now = start, start + 10000 do
    flows.note_other_rule(now)
    local arriving = fresh(now - start) + returning
    returning = 0
    local function respond(is_rejection)
      refused, returning = refused + (is_rejection and 1 or 0), returning + (wait and 1 or 0)
    end
    for _ = 1, arriving do
      local client = flows.arrive(queue, now, "shop", 1, "10.0.0.1")
      if client then
        flows.add(client, {}, now)
      else
        respond(true)
      end
    end
    for _ = 1, 5 do
      if queue.count > 0 then
        respond(flows.take(queue, now).expired)
      end
    end
  end
  return refused
end

local crowd = play(0, function(ms) return ms < 300 and 10 or 0 end, true)
local flood = play(100000, function() return 10 end, false)
io.stdout:write(crowd, " ", flood, "\n")
io.stdout:flush()
os.exit(0)
