-- Argo CD's health check for a KonfigEnv. Argo CD sets `obj`, and offers neither `string` nor `math`.

local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

local function health(name, condition)
  return { status = name, message = condition.reason .. ": " .. (condition.message or "") }
end

local function is(kind, value)
  return conditions[kind] ~= nil and conditions[kind].status == value
end

if obj.spec.suspend then
  return { status = "Suspended", message = "spec.suspend is set" }
end
-- Conditions of an earlier generation say nothing about this spec.
if status.observedGeneration ~= obj.metadata.generation or conditions.Ready == nil then
  return { status = "Progressing", message = "Waiting for the controller" }
end
if is("Stalled", "True") then
  return health("Degraded", conditions.Stalled)
end
if is("Ready", "True") then
  return health("Healthy", conditions.Ready)
end
return health("Progressing", conditions.Ready)
