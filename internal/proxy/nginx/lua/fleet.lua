-- The settings of this generation of workers. boot.lua fills them in before any other module loads.

---@class Fleet
---@field generation integer
---@field variables table<string, boolean> the route variables that the configuration reads
---@field resolver string the agent's socket
---@field notFound string the socket that answers 404
---@field redirectCode integer
---@field defaultCertificate string?
---@field rejectUnknownSNI boolean?
---@field defaultTarget Target?
---@field hasErrorPages boolean?
---@field hasTrustedPeers boolean? $tg_trusted tells whether this request's is one
---@field authKey string
---@field limits {client: Template?, rateStatus: integer?, fleetWide: boolean?}
---@field tracing table?
local fleet = {}

return fleet
