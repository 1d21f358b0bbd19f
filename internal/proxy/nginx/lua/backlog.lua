-- Tells the agent of the demand that turns.lua has held back. The kernel's queues no longer show it, and NGINX counts it as served.
local dict = ngx.shared.tg_orders

-- A worker that has died leaves no queue behind.
local LIFE_SECONDS = 5

local backlog = { queued = 0, refused = 0 }

local told = 0

function backlog.publish()
  if backlog.queued > 0 or told > 0 then
    told = backlog.queued
    dict:safe_set("queued " .. ngx.worker.pid(), told > 0 and told or nil, LIFE_SECONDS)
  end
  if backlog.refused > 0 then
    dict:safe_add("refused", 0)
    dict:incr("refused", backlog.refused)
    backlog.refused = 0
  end
end

---Part of the header filter of NGINX's own status page. It adds the requests that wait in all workers, and all that were ever rejected.
function backlog.tell()
  backlog.publish()
  local queued = 0
  for _, key in ipairs(dict:get_keys(0)) do
    queued = queued + (key:find("^queued ") and dict:get(key) or 0)
  end
  ngx.header["X-Backlog"] = ("%d %d"):format(queued, dict:get("refused") or 0)
end

return backlog
