-- The settings of this generation of workers. boot.lua fills them in before any other module loads.

---@class Fleet
---@field generation integer
---@field draining boolean? a reload has replaced this worker
---@field dictionary integer the size of the records' shared memory, by which the agent knows it
---@field maxBody integer? the limit in the locations that are not pinned
---@field hasWideClientAuth boolean? a wildcard's server asks for client certificates
---@field variables table<string, boolean> the rule variables that the configuration reads
---@field resolver string the agent's socket
---@field tunnels string the socket on which it opens tunnels
---@field key string the socket on which it gives out the built-in RSA certificate
---@field notFound string the socket that responds with 404
---@field pulses string the file in which workers show that they make progress
---@field workerCores number the part of a core that a worker can count on
---@field redirectCode integer
---@field defaultCertificate string?
---@field rejectUnknownSNI boolean?
---@field defaultTarget Target?
---@field hasErrorPages boolean?
---@field hasTrustedPeers boolean? $tg_trusted tells whether this request's is one
---@field hasBareLocations boolean? see conf/bare.go
---@field acceptsAll boolean? multi_accept is on
---@field authKey string
---@field limits {client: Template?, rateStatus: integer?, fleetWide: boolean?}
---@field tracing table?
local fleet = {}

return fleet
